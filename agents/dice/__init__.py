"""Dynamic programming for the dice game."""
