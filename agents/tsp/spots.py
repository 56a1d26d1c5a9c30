"""Searching the distinct places alone, where many cities share one.

Cities on one spot fill each other's lists of neighbours, so a search would see no way out of it.
"""

from collections.abc import Callable

import numpy as np

from plyground.agents.tsp.graph import CityGraph, make_graph
from plyground.agents.tsp.search import Clock, MakeSearch, TourSearch, search_fields
from plyground.envs.arrays import Words
from plyground.envs.tsp.instance import part_of

# Fewer cities than this on a spot leave enough neighbours elsewhere.
_CROWD = 6
_FEWEST_SPOTS = 4


class MergedSpots(TourSearch):
    """`inner` searches one city of each spot. The others follow it in the tour, at no cost."""

    inner: TourSearch
    spot_of: Words

    def advance(self) -> None:
        self._follow(self.inner.step)
        self.mean_length, self.is_finished = self.inner.mean_length, self.inner.is_finished

    def finish(self, watch: Callable[[TourSearch], None]) -> None:
        self._follow(lambda: self.inner.finish(lambda _: None))

    def _follow(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            # Also after Ctrl-C, which keeps the best tour so far.
            if self.inner.best_length < self.best_length:
                places = np.argsort(self.inner.best)
                self.best[:] = np.argsort(places[self.spot_of], kind="stable")
                self.best_length, self.steady = self.inner.best_length, 0


def make_on_spots(make_search: MakeSearch, graph: CityGraph, clock: Clock, seed: int) -> TourSearch:
    """The search that `make_search` makes, on merged spots if some spot is crowded."""
    distances = graph.neighbour_distances
    if distances.shape[1] < _CROWD or (distances[:, _CROWD - 2] > 0).all():
        return make_search(graph, clock, seed)
    firsts, spot_of = np.unique(_first_on_each_spot(graph), return_inverse=True)
    if len(firsts) < _FEWEST_SPOTS or np.bincount(spot_of).max() < _CROWD:
        return make_search(graph, clock, seed)
    spots = make_graph(part_of(graph.distances, firsts), pinned=graph.bonus > 0)
    inner = make_search(spots, clock, seed)
    return MergedSpots(**search_fields(graph, clock, seed), inner=inner, spot_of=spot_of)


def _first_on_each_spot(graph: CityGraph) -> Words:
    """By city, the first one that has the same coordinates, or the same distances."""
    table, firsts = graph.distances.table, np.arange(graph.cities)
    seen: dict[bytes, int] = {}
    shares_a_spot = graph.neighbour_distances[:, 0] <= 0
    # The two ends of a pinned edge stand for a path, and not for their places.
    shares_a_spot[: 2 if graph.bonus > 0 else 0] = False
    for city in np.flatnonzero(shares_a_spot).tolist():
        ways_in = table[:, city].tobytes() if graph.is_directed else b""
        firsts[city] = seen.setdefault(table[city].tobytes() + ways_in, city)
    return firsts
