"""Seeded crowds, for the demo, the tests and the benchmarks."""
