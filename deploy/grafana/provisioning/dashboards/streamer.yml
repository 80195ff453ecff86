apiVersion: 1
providers:
  - name: streamer
    type: file
    folder: streamer
    options:
      path: /etc/grafana/dashboards
