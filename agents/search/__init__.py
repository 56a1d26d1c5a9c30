"""Tree searches, each written once for all the board games."""
