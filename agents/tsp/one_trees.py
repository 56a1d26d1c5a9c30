"""The exact solver for symmetric instances: branch and bound on Held and Karp's 1-trees.

A 1-tree spans every city but 0, and joins city 0 by two edges. Every tour is one, so the cheapest
bounds the optimum. A penalty at each city changes all tours alike, and is tuned to raise the bound.
"""

import math
from collections.abc import Iterator

import numpy as np

from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.local_search import LocalSearch, make_local_search
from plyground.agents.tsp.search import Clock, TourSearch, search_fields, shuffle, words
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel

MAX_CITIES = 50

_REQUIRED, _FORBIDDEN = -math.inf, math.inf
_PRECISION = 1e-10
_FIRST_STEP, _LAST_STEP = 1.0, 0.01
_DEFLECTION = 1.5
_ROOT_PATIENCE, _BRANCH_PATIENCE = 1000, 8


class OneTrees(TourSearch):
    """A branch is a copy of `matrix` in which some edges are `_REQUIRED` or `_FORBIDDEN`.

    Attributes:
        grain: Lengths that differ do so by at least this.
        edges: Shape (cities, 2): the latest 1-tree, and `degrees` counts them by city.
        keys, sources: By city, the cheapest edge to it from the growing tree.
    """

    matrix: Floats
    grain: float
    local_search: LocalSearch
    edges: Words
    degrees: Words
    keys: Floats
    sources: Words
    best_penalties: Floats
    heading: Floats

    def advance(self) -> None:
        self._find_good_tour()
        root = self.matrix + np.diag(np.full(len(self.matrix), _FORBIDDEN))
        branches, patience = [(root, np.zeros(len(root)))], _ROOT_PATIENCE
        while branches:
            branch, penalties = branches.pop()
            if self.may_hold_better(branch, penalties, patience):
                if self._is_tour():
                    self._offer_tree()
                else:
                    branches += [(part, penalties.copy()) for part in self._split(branch)]
            patience = _BRANCH_PATIENCE
        self.mean_length, self.is_finished = self.best_length, True

    def _find_good_tour(self) -> None:
        search = self.local_search
        search.tour[:] = self.best
        for _ in search.tour:
            shuffle(search.tour, self.stream)
            search.improve_everywhere()
            self.offer(search.tour, self.graph.length(search.tour))

    def _offer_tree(self) -> None:
        tour, edges = [0], [set(edge) for edge in self.edges.tolist()]
        while len(edges) > 1:
            edge = next(edge for edge in edges if tour[-1] in edge)
            edges.remove(edge)
            tour += edge - {tour[-1]}
        self.offer(np.array(tour), self.graph.length(np.array(tour)))

    def _split(self, branch: Floats) -> Iterator[Floats]:
        """Without and with one edge of the tree, at a city that has too many."""
        required = (branch == _REQUIRED).sum(axis=1)
        city = int(np.where(self.degrees > 2, required + 1, 0).argmax())
        others = self.edges[(self.edges == city).any(axis=1)].sum(axis=1) - city
        other = others[branch[city, others].argmax()]
        for state in (_FORBIDDEN, _REQUIRED):
            part = branch.copy()
            part[city, other] = part[other, city] = state
            for end in (city, other):
                if state == _REQUIRED and required[end] == 1:
                    rest = part[end] != _REQUIRED
                    part[end, rest] = part[rest, end] = _FORBIDDEN
            yield part

    @kernel
    def may_hold_better(self, branch: Floats, penalties: Floats, patience: int) -> bool:
        """Raise the bound by subgradient steps. On True, the tree is that of the best bound."""
        tolerance = _PRECISION * (self.best_length + self.graph.bonus)
        enough = self.best_length - max(self.grain - tolerance, tolerance)
        highest, step, steady = -math.inf, _FIRST_STEP, 0
        self.heading[:] = 0.0
        while step > _LAST_STEP:
            bound = self._span(branch, penalties)
            if bound >= enough:
                return False
            if self._is_tour():
                return True
            steady += 1
            if bound > highest + tolerance:
                highest, steady = bound, 0
                for city in range(len(penalties)):
                    self.best_penalties[city] = penalties[city]
            elif steady >= patience:
                step, steady = step / 2, 0
            self._shift(penalties, step * (self.best_length - bound))
        for city in range(len(penalties)):
            penalties[city] = self.best_penalties[city]
        self._span(branch, penalties)
        return True

    @kernel
    def _is_tour(self) -> bool:
        most = 0
        for degree in self.degrees:
            most = max(most, degree)
        return most == 2

    @kernel
    def _shift(self, penalties: Floats, rise: float) -> None:
        """Dearer where the tree has too many edges. Keeping some of the last way stops zigzags."""
        heading, overlap, before, after = self.heading, 0.0, 0.0, 0.0
        for city in range(len(heading)):
            overlap += heading[city] * (self.degrees[city] - 2)
            before += heading[city] ** 2
        kept = -_DEFLECTION * overlap / before if overlap < 0 else 0.0
        for city in range(len(heading)):
            heading[city] = self.degrees[city] - 2 + kept * heading[city]
            after += heading[city] ** 2
        for city in range(len(heading)):
            penalties[city] += rise / after * heading[city]

    @kernel
    def _span(self, branch: Floats, penalties: Floats) -> float:
        """The bound from the cheapest 1-tree, by Prim's method. Infinite if there is none."""
        self.degrees[:], self.keys[:] = 0, _FORBIDDEN
        cities, city, bound = len(branch), 1, 0.0
        for edge in range(2, cities):
            newest, least = city, _FORBIDDEN
            for other in range(2, cities):
                if self.degrees[other] == 0:
                    key = branch[newest, other] + penalties[newest] + penalties[other]
                    if key < self.keys[other]:
                        self.keys[other], self.sources[other] = key, newest
                    if self.keys[other] < least:
                        city, least = other, self.keys[other]
            if least == _FORBIDDEN:
                return math.inf
            bound += self._add_edge(edge, self.sources[city], city)
        for edge in range(2):
            taken, least = city if edge else 0, _FORBIDDEN
            for other in range(1, cities):
                if other != taken and branch[0, other] + penalties[other] < least:
                    city, least = other, branch[0, other] + penalties[other]
            if least == _FORBIDDEN:
                return math.inf
            bound += self._add_edge(edge, 0, city)
        for city in range(cities):
            bound += penalties[city] * (self.degrees[city] - 2)
        return bound

    @kernel(inline=True)
    def _add_edge(self, edge: int, city: int, other: int) -> float:
        self.edges[edge, 0], self.edges[edge, 1] = city, other
        self.degrees[city] += 1
        self.degrees[other] += 1
        return self.matrix[city, other]  # type: ignore[no-any-return]


def make_one_trees(graph: CityGraph, clock: Clock, seed: int) -> OneTrees:
    cities, matrix = graph.cities, graph.matrix()
    return OneTrees(
        **search_fields(graph, clock, seed),
        matrix=matrix,
        grain=float((matrix % 1 == 0).all()),
        local_search=make_local_search(graph, clock),
        edges=words(cities, 2),
        degrees=words(cities),
        keys=np.zeros(cities),
        sources=words(cities),
        best_penalties=np.zeros(cities),
        heading=np.zeros(cities),
    )
