"""The frozen values that each step hands to the next, and the verdict rule."""
