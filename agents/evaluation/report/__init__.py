"""Results as text, CSV and HTML."""
