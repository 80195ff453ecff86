# The whole stack on one machine, reachable from that machine only. See docs/operations.md.
#
#   docker compose up --build                    the service
#   docker compose --profile crowd up --build    with a simulated crowd to look at
#
# The default tokens are public. Set your own in the environment before you keep real labels here.
name: streamer

x-streamer: &streamer
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-checked: &checked
  interval: 10s
  timeout: 10s
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: c3RyZWFtZXItY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9094
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by a producer's first send would drop labels after a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    healthcheck:
      <<: *checked
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: redis-server --appendonly yes --aof-load-truncated no --maxmemory-policy noeviction
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  streamer:  # its health check is in the image
    <<: *streamer
    restart: unless-stopped
    stop_grace_period: 60s
    read_only: true
    tmpfs: [/tmp]
    ports: ["127.0.0.1:8642:8642"]
    environment:
      STREAMER_KAFKA: kafka:19092
      STREAMER_REDIS: redis://redis:6379
      STREAMER_ALERTMANAGER: http://alertmanager:9093
      STREAMER_SEND_TOKEN: ${STREAMER_SEND_TOKEN:-local-send-token}
      STREAMER_READ_TOKEN: ${STREAMER_READ_TOKEN:-local-read-token}
      STREAMER_ADMIN_TOKEN: ${STREAMER_ADMIN_TOKEN:-local-admin-token}
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  crowd:
    <<: *streamer
    profiles: [crowd]
    init: true
    entrypoint: [sh, -c]
    command: ["streamer simulate --project demo --items 20000 --rate 50 --seed 1 | streamer send -"]
    environment:
      STREAMER_KAFKA: kafka:19092
    healthcheck: {disable: true}
    depends_on:
      streamer: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    configs:
      - {source: read-token, target: /etc/prometheus/read-token}
    healthcheck:
      <<: *checked
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    healthcheck:
      <<: *checked
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/label-quality.json
      # Escapes a double quote in a project's name.
      GF_FEATURE_TOGGLES_ENABLE: prometheusSpecialCharsInLabelValues
    healthcheck:
      <<: *checked
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      prometheus: {condition: service_healthy}

configs:
  read-token:
    content: ${STREAMER_READ_TOKEN:-local-read-token}

volumes:
  alertmanager:
  grafana:
  kafka:
  prometheus:
  redis:
