"""The coin arena: two players collect coins on a grid, moving at once."""
