"""Scoring by the verifier script that a container task brings."""
