"""The browser page. The page holds the game, and the server only answers questions about it."""
