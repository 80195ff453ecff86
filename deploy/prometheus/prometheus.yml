global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # The rules and the dashboards expect this job name.
  - job_name: streamer
    authorization:
      credentials_file: read-token
    static_configs:
      - targets: ["streamer:8642"]
