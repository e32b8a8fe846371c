"""The workspace of a task that is done in a container of its own image."""
