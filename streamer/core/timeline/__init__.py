"""Workers over time: forecast, drift, speeding, the gold floor and the gold schedule."""

from streamer.core.timeline.crowd_drift import CrowdShift
from streamer.core.timeline.drift import Shift
from streamer.core.timeline.floor import FloorTest
from streamer.core.timeline.timeline import CrowdTimeline, WorkerTimeline

__all__ = ["CrowdShift", "CrowdTimeline", "FloorTest", "Shift", "WorkerTimeline"]
