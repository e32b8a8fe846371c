"""Readers of the reports that test runners and coverage tools write."""
