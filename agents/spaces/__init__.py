"""What searches and evaluators see of a game, whatever kind of rules it has."""
