"""Connect Four on bitboards."""
