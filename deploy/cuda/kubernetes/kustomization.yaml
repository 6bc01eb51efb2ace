# The same objects, with a GPU for each pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../kubernetes
images:
  # Point this at the image that you built from deploy/cuda/Dockerfile.
  - name: plume
    newName: plume-cuda
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: plume
      spec:
        replicas: 2
        # A new pod may have to wait for an old one's GPU.
        strategy:
          rollingUpdate:
            maxUnavailable: 1
        template:
          spec:
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: plume
                resources:
                  requests: { memory: 8Gi }
                  limits: { memory: 8Gi, nvidia.com/gpu: 1 }
  # The CPU's load says little about the GPU's.
  - patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata:
        name: plume
