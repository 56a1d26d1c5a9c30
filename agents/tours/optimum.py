"""Measuring a tour against a known optimum."""

import math

from plyground.envs.errors import check_number
from plyground.envs.tsp.instance import Instance
from plyground.envs.tsp.tour_file import read_tour


def read_optimum(text: str, instance: Instance) -> float:
    """`text` is a length, or the path of a `.tour` file."""
    try:
        length = float(text)
    except ValueError:
        return instance.tour_length(read_tour(text, instance.cities))
    return check_number("--optimum", length, 0)


def gap(length: float, optimum: float) -> float:
    """How far a length is above the optimum, as a share of it. Rounding alone makes no gap."""
    if math.isclose(length, optimum, rel_tol=1e-9):
        return 0.0
    return length / optimum - 1 if optimum else math.inf
