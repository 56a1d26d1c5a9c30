"""The Go Text Protocol: playing other engines, and serving our own."""
