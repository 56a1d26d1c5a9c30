"""Isolation with knight moves, on bitboards."""
