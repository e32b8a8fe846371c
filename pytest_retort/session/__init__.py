"""The pytest wiring: collection, selection, fixtures, xdist and the terminal."""
