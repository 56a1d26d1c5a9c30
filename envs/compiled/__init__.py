"""What every compiled kernel is built from."""
