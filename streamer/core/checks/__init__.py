"""Checks on the work: reports for a period, feedback, and hints on what a reviewer should see."""
