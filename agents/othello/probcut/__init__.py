"""The selective search that goes with the pattern network."""
