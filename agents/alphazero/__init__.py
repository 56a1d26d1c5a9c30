"""AlphaZero: a search that any network guides, and the networks that its trainer fits."""
