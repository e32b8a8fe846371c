"""Text, YAML, JSON and CSV as people really save them."""
