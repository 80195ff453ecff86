"""Where outputs go: Kafka topics, webhooks, Slack and Alertmanager."""
