"""From finished work to a Score: own tests, hidden checks, judge and measures."""
