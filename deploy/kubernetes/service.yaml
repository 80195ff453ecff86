# Any replica answers for any project: reads come from Redis, and writes go to Kafka.
apiVersion: v1
kind: Service
metadata:
  name: streamer
  labels: {app.kubernetes.io/name: streamer}
spec:
  selector: {app.kubernetes.io/name: streamer}
  ports:
    - {name: http, port: 8642, targetPort: http}
