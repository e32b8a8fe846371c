"""What cells are expected to cost and take, from the runs so far."""
