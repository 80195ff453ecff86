"""Live models of what an item is, given who said what."""
