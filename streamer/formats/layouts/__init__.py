"""The ways in which a table holds labels: one file for each."""
