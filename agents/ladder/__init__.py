"""Frozen ladders of rated opponents, and placing an agent on them."""
