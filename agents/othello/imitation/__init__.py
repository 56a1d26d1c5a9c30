"""A model of which moves Othello's masters choose."""
