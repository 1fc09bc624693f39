apiVersion: apps/v1
kind: Deployment
metadata:
  name: artifact-mcp
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: artifact-mcp }
  template:
    metadata:
      labels: { app.kubernetes.io/name: artifact-mcp }
    spec:
      containers:
        - name: main
          command: [artifact-mcp]
          args:
            - --listen=:8750
            # Your ingress ends TLS. To keep it up to the pod, give --tls-cert and --tls-key instead.
            - --plaintext
            - --allowed-host=mcp.example.com
            - --metrics-listen=:9751
            - --proxy=dns:///artifact-proxy:7750
            - --proxy-tls-ca=/secrets/tls/ca.crt
            - --log-format=json
          ports:
            - { name: http, containerPort: 8750 }
            - { name: metrics, containerPort: 9751 }
          lifecycle:
            # The ingress goes on sending requests for a moment after a pod is told to stop.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
      volumes:
        - name: tls
          secret:
            secretName: artifact-proxy-tls
            items:
              - { key: ca.crt, path: ca.crt }
---
apiVersion: v1
kind: Service
metadata:
  name: artifact-mcp
spec:
  selector: { app.kubernetes.io/name: artifact-mcp }
  ports:
    - { name: http, port: 8750, targetPort: http }
