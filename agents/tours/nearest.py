"""The nearest-neighbour tour."""

from plyground.agents.tours.roads import Roads
from plyground.agents.tours.search import Clock, TourSearch, search_fields, words
from plyground.agents.tours.walker import Walker, make_walker


class NearestNeighbour(TourSearch):
    """Starts from city 0."""

    walker: Walker

    def advance(self) -> None:
        tour = words(self.roads.cities)
        self.walker.walk(tour, 0, self.stream)
        self.mean_length = self.roads.length(tour)
        self.offer(tour, self.mean_length)
        self.is_finished = True


def make_nearest_neighbour(roads: Roads, clock: Clock, seed: int) -> NearestNeighbour:
    no_choices = words(roads.cities, 0)
    return NearestNeighbour(
        **search_fields(roads, clock, seed), walker=make_walker(roads, no_choices)
    )
