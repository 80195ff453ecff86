"""Labels that are free text: transcripts and short answers. See `model`."""
