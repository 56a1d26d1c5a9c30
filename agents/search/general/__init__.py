"""The searches for any two-player game of perfect information, whatever its rules look like."""
