"""Hand out tasks: one rule for choosing, over reservations that a store keeps."""
