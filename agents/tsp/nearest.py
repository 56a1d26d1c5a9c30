"""The nearest-neighbour tour."""

from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import Clock, TourSearch, search_fields, words
from plyground.agents.tsp.walker import Walker, make_walker


class NearestNeighbour(TourSearch):
    """Starts from city 0."""

    walker: Walker

    def advance(self) -> None:
        tour = words(self.graph.cities)
        self.walker.walk(tour, 0, self.stream)
        self.mean_length = self.graph.length(tour)
        self.offer(tour, self.mean_length)
        self.is_finished = True


def make_nearest_neighbour(graph: CityGraph, clock: Clock, seed: int) -> NearestNeighbour:
    no_choices = words(graph.cities, 0)
    return NearestNeighbour(
        **search_fields(graph, clock, seed), walker=make_walker(graph, no_choices)
    )
