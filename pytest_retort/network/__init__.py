"""The ways out of a box that has no route: a proxy with an allow-list, and a model gateway."""
