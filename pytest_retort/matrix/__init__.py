"""Matrix files in, cells out."""
