apiVersion: apps/v1
kind: Deployment
metadata:
  name: artifact-proxy
spec:
  replicas: 3
  # Longer than cluster DNS keeps an answer, so that during a rollout every
  # answer holds a live replica.
  minReadySeconds: 35
  selector:
    matchLabels: { app.kubernetes.io/name: artifact-proxy }
  template:
    metadata:
      labels: { app.kubernetes.io/name: artifact-proxy }
    spec:
      containers:
        - name: main
          command: [artifact-proxy]
          args:
            - --listen=:7750
            - --metrics-listen=:9750
            - --allow=$(ALLOW)
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            - --log-format=json
          ports:
            - { name: grpc, containerPort: 7750 }
            - { name: metrics, containerPort: 9750 }
          resources:
            # Memory is twice --max-memory: raise them together.
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 1Gi }
      volumes:
        - name: tls
          secret: { secretName: artifact-proxy-tls }
---
# Headless, so that clients see each replica and choose one by archive.
apiVersion: v1
kind: Service
metadata:
  name: artifact-proxy
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: artifact-proxy }
  ports:
    - { name: grpc, port: 7750, targetPort: grpc }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: artifact-proxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: artifact-proxy }
---
# Whoever may call the service may read all that it has cached.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: artifact-proxy
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: artifact-proxy }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: artifact-mcp }
      ports:
        - port: grpc
    - ports:
        - port: metrics
