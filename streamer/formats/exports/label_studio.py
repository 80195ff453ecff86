"""The consensus as Label Studio's tasks."""

from streamer.formats.label_studio.predictions import interface, tasks

__all__ = ["interface", "tasks"]
