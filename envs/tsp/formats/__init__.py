"""Reading and writing files of cities and tours."""
