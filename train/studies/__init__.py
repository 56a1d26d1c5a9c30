"""What the studies share: stages of games, statistics over many comparisons, and the report."""
