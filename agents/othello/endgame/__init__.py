"""The exact Othello solver."""
