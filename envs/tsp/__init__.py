"""The travelling salesman: instances, and building a tour city by city."""
