"""Each game's features. Stored policies depend on them, so a change needs a new file version."""
