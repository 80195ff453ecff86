"""See `evaluation.judges`."""

from streamer.core.evaluation.judges import model_reports

__all__ = ["model_reports"]
