"""Proximal policy optimisation, for any game, from its observations and masks alone."""
