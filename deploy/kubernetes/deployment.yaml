apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamer
  labels: {app.kubernetes.io/name: streamer}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: streamer}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamer}
    spec:
      # A service named streamer would otherwise set STREAMER_PORT to a tcp:// address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Shutdown saves a snapshot of each project, so that the next owner starts quickly.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: streamer}
      containers:
        - name: streamer
          image: streamer
          args: [run]
          ports:
            - {name: http, containerPort: 8642}
          envFrom:
            - configMapRef: {name: streamer}
          env:
            - name: STREAMER_REDIS  # the URL may hold a password
              valueFrom: {secretKeyRef: {name: streamer, key: redis-url}}
            - name: STREAMER_SEND_TOKEN
              valueFrom: {secretKeyRef: {name: streamer, key: send-token}}
            - name: STREAMER_READ_TOKEN
              valueFrom: {secretKeyRef: {name: streamer, key: read-token}}
            - name: STREAMER_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: streamer, key: admin-token}}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:  # keeps serving until the load balancers have dropped this pod
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 1500m, memory: 2Gi}
            limits: {memory: 4Gi}  # twice what --memory lets the projects take
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
