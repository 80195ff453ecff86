apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamer
  labels: {app.kubernetes.io/name: streamer}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: streamer}
