"""One file an agent. What they share is in the folders beside them."""
