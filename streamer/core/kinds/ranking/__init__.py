"""Labels that put a few things in order, best first, with ties allowed."""
