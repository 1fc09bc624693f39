# Set the image and the two addresses, and create the Secrets that
# docs/operations.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - proxy.yaml
  - mcp.yaml
patches:
  - path: pod.yaml
    target: { kind: Deployment }
images:
  - name: artifact-proxy
    newName: registry.example.com/artifact-proxy
    newTag: latest
configMapGenerator:
  - name: artifact-proxy
    literals:
      - GITLAB_URL=https://gitlab.example.com
      - ALLOW=https://storage.example.com/gitlab-artifacts/
