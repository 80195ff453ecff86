"""One class an item."""
