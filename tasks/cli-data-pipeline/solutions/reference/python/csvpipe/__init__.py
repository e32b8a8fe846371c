"""Filter, sort and aggregate CSV."""
