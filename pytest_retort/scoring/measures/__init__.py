"""Figures that tell two passes apart, and never change a verdict."""
