"""The facts: what people said and decided. They have a stable stored form."""
