apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/name: plume
    includeSelectors: true
configMapGenerator:
  # Any flag of plume-server, as PLUME_<FLAG>.
  - name: plume
    literals:
      - PLUME_MODEL=facebook/esm2_t33_650M_UR50D
images:
  # Point this at the image that you built from deploy/Dockerfile.
  - name: plume
    newTag: 0.1.0
