"""The routes under /v1, and the checks that operators poll."""
