"""One number an item."""
