# What the two Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      automountServiceAccountToken: false
      # Kubernetes would name its own variables ARTIFACT_PROXY_*.
      enableServiceLinks: false
      # Above the pause before stopping plus --drain-timeout.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: main
          image: artifact-proxy
          envFrom:
            - configMapRef: { name: artifact-proxy }
          env:
            - { name: ARTIFACT_PROXY_TOKEN_FILE, value: /secrets/token/token }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /secrets/token, readOnly: true }
            - { name: tls, mountPath: /secrets/tls, readOnly: true }
      volumes:
        - name: token
          secret: { secretName: artifact-proxy-token }
