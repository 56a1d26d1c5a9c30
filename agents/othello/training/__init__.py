"""Self-play and fitting for the pattern network."""
