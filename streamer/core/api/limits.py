"""Sizes past which an event is refused."""

MAX_EVENT_BYTES = 262_144
MAX_EVENT_DEPTH = 32
MAX_NAME_CHARS = 256  # project, worker, view, topic and label id
MAX_ITEM_CHARS = 4_096  # an item is often named by its URL
MAX_CLASS_CHARS = 1_024
MAX_LIST_CHARS = 200_000  # a label that is a list of objects, as JSON
MAX_NOTE_CHARS = 2_000
MAX_TEXT_CHARS = 50_000  # a label that is free text, and what an expert reads of an item
MAX_CLASSES = 5_000  # per view
MAX_VIEWS = 200  # per project
MAX_GUIDELINES = 1_000  # versions, per project
MAX_MAGNITUDE = 1e15  # of a numeric label; its square must stay far from overflow
