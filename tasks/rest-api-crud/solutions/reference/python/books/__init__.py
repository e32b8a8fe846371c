"""An HTTP service for a collection of books."""
