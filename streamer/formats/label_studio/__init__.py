"""Label Studio's annotations as events, and the consensus as its tasks.

The webhook, the exports and the API give the same events for the same annotation, so one fills
another's gaps.
"""

from streamer.formats.label_studio.webhook import Delivery, read_webhook

__all__ = ["Delivery", "read_webhook"]
