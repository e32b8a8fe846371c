"""A fixture house, a sync server that holds it, and a way to question a client."""
