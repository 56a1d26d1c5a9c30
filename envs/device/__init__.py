"""Batches of tensors, and the rules compiled for a GPU."""
