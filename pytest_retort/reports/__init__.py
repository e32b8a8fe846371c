"""Answers computed from the store."""
