"""What runs inside a box. It uses the standard library alone."""
