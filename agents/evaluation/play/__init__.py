"""Playing the games of a match or a tournament."""
