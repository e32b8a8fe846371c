"""What agents print: kept without secrets, and read into usage and steps. One reader a format."""
