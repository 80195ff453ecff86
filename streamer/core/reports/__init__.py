"""Records and summaries. Nothing here changes a project."""
