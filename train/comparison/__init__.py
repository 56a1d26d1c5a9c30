"""Comparing runs over their seeds, for `plyground compare`."""
