apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plume
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: plume
