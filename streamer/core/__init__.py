"""The engine: events in, outputs out. Nothing here does I/O, reads a clock or draws at random."""
