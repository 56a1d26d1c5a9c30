"""The parts of `othello_imitation`."""
