"""What is known of each worker, and what is done about it."""
