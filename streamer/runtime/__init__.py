"""The running service: from the log, through the engine, to the store and beyond."""
