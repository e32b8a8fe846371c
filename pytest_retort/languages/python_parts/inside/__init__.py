"""Copied into a box and run by its Python, which may be older than ours and lacks our package."""
