"""The HTTP API, the live page and the one-file report."""
