"""The coin arena's hand-made players."""
