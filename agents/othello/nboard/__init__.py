"""NBoard's protocol, version 2: playing other engines, and serving our own."""
