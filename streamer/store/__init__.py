"""State, positions and the outbox: Redis or SQLite."""
