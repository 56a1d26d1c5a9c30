"""Tour planners for the travelling salesman."""
