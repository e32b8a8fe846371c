"""Toolchains, test runners and coverage: one file a language."""
