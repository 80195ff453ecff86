"""One package for each kind of label."""
