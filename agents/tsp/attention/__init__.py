"""`attention`: a learnt policy that builds a tour one city at a time."""
