"""The assignment relaxation: each city gets one successor, with no care for subtours."""

import numpy as np

from plyground.envs.arrays import Floats


def reduced_costs(matrix: Floats) -> Floats:
    """The matrix less a price for each row and each column, found by the Hungarian method.

    Every tour loses the same amount, and the edges of the cheapest assignment come to cost 0. In
    an asymmetric instance, the cheapest edges by these costs are far likelier to be in the
    shortest tour than those to the nearest cities.
    """
    cities = len(matrix)
    costs = matrix + np.diag(np.full(cities, np.inf))
    row_prices, column_prices = np.zeros(cities), np.zeros(cities)
    origin_of = np.full(cities, -1)
    for start in range(cities):
        # Dijkstra's shortest path from this row to a free column, through the assigned ones.
        reach, before = np.full(cities, np.inf), np.full(cities, -1)
        is_open, row, column, least = np.ones(cities, bool), start, -1, 0.0
        while row >= 0:
            through = least + costs[row] - row_prices[row] - column_prices
            is_nearer = is_open & (through < reach)
            reach[is_nearer], before[is_nearer] = through[is_nearer], column
            least = reach[is_open].min()
            nearest = np.flatnonzero(is_open & (reach == least))
            column = nearest[origin_of[nearest].argmin()]
            is_open[column], row = False, origin_of[column]
        passed = ~is_open & (origin_of >= 0)
        row_prices[start] += least
        row_prices[origin_of[passed]] += least - reach[passed]
        column_prices[passed] -= least - reach[passed]
        while column >= 0:
            origin_of[column] = origin_of[before[column]] if before[column] >= 0 else start
            column = before[column]
    return np.asarray(np.maximum(matrix - row_prices[:, None] - column_prices, 0))
