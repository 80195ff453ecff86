"""Labels that are sets of objects. Tags, spans and boxes share one model; see `model`."""
