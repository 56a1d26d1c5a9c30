"""Othello on bitboards."""
