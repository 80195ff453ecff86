"""Watches workers and the crowd over time. Monitors raise alerts, and never ban."""
