"""The dice game: hold or reroll, and duplicates turn over."""
