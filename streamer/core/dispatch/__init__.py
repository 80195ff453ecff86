"""What to buy next."""
