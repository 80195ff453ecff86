"""What is believed of workers and items, and when and over which votes it is fitted afresh."""
