"""What only Connect Four needs: its exact solver."""
