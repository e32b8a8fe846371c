"""Models' names, their prices, and the sum of a run's requests."""
