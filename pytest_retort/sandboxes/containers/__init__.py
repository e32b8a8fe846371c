"""The parts of the docker sandbox."""
