"""Evaluators: what a search believes about a position where it stops."""
