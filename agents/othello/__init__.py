"""The Othello engine: its pattern network and its endgame solver."""
