"""One file an agent, with the usage, prices and transcripts that they share."""
