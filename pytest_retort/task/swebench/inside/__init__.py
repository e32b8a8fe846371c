"""What runs beside the package `swebench`, and imports nothing of ours."""
