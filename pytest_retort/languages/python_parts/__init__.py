"""The parts of the language `python`."""
