"""Nagata and Kobayashi's genetic algorithm with edge assembly crossover.

A tour is held here as `mates`. A city has two ports, `2 * city + IN` and `2 * city + OUT`, and
`mates[port]` is the port at the other end of its edge. In an asymmetric instance an edge always
joins an OUT to an IN. In a symmetric one, a child may join any two.
"""

IN, OUT = 0, 1
