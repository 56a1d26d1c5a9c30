"""The checks that every game must pass, whoever wrote it."""
