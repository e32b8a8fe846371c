"""What several languages do in the same way."""
