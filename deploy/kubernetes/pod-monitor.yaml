# Each pod exports only the projects that it owns, so scrape the pods and not the service.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: streamer
  labels: {app.kubernetes.io/name: streamer}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: streamer}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: streamer, key: read-token}
