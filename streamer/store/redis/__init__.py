"""The store in Redis or Redis Cluster."""
