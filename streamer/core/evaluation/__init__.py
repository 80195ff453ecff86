"""Evaluate models: scores for systems, judges against people, and preferences. It only reads."""
