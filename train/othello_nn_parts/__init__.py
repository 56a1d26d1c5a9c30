"""The parts of the `othello_nn` trainer."""
