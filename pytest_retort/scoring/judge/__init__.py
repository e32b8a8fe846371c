"""A model as the judge of finished work."""
