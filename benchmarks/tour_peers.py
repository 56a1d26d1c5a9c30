"""The peers' half of `benchmarks.tours`. It imports no Plyground, so any Python can run it.

Reads a peer's name, points and a matrix as JSON, and prints its tour and CPU seconds.
"""

import json
import sys
import time

import elkai
import numpy as np
from sko.GA import GA_TSP


def lkh(points, matrix):
    return elkai.Coordinates2D(dict(enumerate(points))).solve_tsp(runs=1)[:-1]


def scikit_opt(points, matrix):
    def length(tour):
        return matrix[tour, np.roll(tour, -1)].sum()

    np.random.seed(0)
    search = GA_TSP(length, n_dim=len(matrix), size_pop=50, max_iter=500, prob_mut=1)
    return search.run()[0].tolist()


task = json.load(sys.stdin)
peer, matrix = {"elkai": lkh, "scikit-opt": scikit_opt}[task["peer"]], np.array(task["matrix"])
started = time.process_time()
tour = peer(task["points"], matrix)
print(json.dumps([tour, time.process_time() - started]))
