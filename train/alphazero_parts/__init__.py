"""The parts of `alphazero`."""
