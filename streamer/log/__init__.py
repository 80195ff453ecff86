"""The ordered log of events: Kafka or SQLite."""
