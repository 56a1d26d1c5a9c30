"""Head-to-head evaluation of agents."""
