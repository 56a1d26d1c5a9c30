"""Other libraries' games, as games in plain Python."""
