"""The side of a box that runs in our own process, shared by all sandboxes."""
