"""The versions that a snapshot carries."""

FORMAT = 3  # of the facts. Raising it needs a frozen reader and a stored fixture of the last one
MODEL = 4  # of all that is derived. Raise it whenever a derived table, or any result, changes


class NewerFormat(ValueError):
    """A snapshot that a later version of streamer wrote."""
