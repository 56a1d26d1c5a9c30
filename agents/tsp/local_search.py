"""3-opt, which takes in 2-opt and Or-opt, over neighbour lists and a queue of cities to look at.

A move is named by the cities t1 to t6: it drops the edges t2-t1, t4-t3 and t6-t5, and adds t2-t3,
t4-t5 and t6-t1. `step`, 1 or -1, is the way along the tour from t1 to t2. With -1, those edges all
point from the even city to the odd one, which is the order that an asymmetric instance needs.
"""

from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.agents.tsp.search import Clock, find_places, reverse, words
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

_CITIES_BETWEEN_LOOKS = 256


class LocalSearch(Compiled):
    """Fill `tour`, `wake` the cities to start from, and `improve`."""

    graph: CityGraph
    clock: Clock
    tour: Words
    places: Words
    queue: Words
    is_queued: Words
    head: int = 0
    waiting: int = 0

    @kernel
    def wake(self, city: int) -> None:
        if not self.is_queued[city]:
            self.is_queued[city] = 1
            tail = self.head + self.waiting
            self.queue[tail - len(self.queue)] = city
            self.waiting += 1

    @kernel
    def improve_everywhere(self) -> None:
        for city in self.tour:
            self.wake(city)
        self.improve()

    @kernel
    def improve(self) -> None:
        find_places(self.tour, self.places)
        looked_at = 0
        while self.waiting:
            city = self.queue[self.head]
            self.head = self.head + 1 if self.head + 1 < len(self.queue) else 0
            self.waiting -= 1
            self.is_queued[city] = 0
            if not self._try_moves(city, -1) and not self.graph.is_directed:
                self._try_moves(city, 1)
            looked_at += 1
            if looked_at % _CITIES_BETWEEN_LOOKS == 0 and self.clock.is_up():
                return

    @kernel
    def _try_moves(self, t1: int, step: int) -> bool:
        """Make the first move that shortens the tour."""
        graph = self.graph
        t2 = self._beside(t1, step)
        dropped = graph.between(t2, t1)
        for rank in range(graph.neighbours.shape[1]):
            t3, added = graph.neighbours[t2, rank], graph.neighbour_distances[t2, rank]
            if added >= dropped:
                break
            if (
                not graph.is_directed and self._try_flips(t1, t2, t3, step, dropped, added)
            ) or self._try_insertions(t1, t2, t3, step, dropped, added):
                self.wake(t1)
                self.wake(t2)
                self.wake(t3)
                return True
        return False

    @kernel
    def _try_flips(
        self, t1: int, t2: int, t3: int, step: int, dropped: float, added: float
    ) -> bool:
        """t4 comes before t3: a 2-opt move, alone or followed by another."""
        graph = self.graph
        t4 = self._beside(t3, -step)
        if t4 == t2:
            return False
        dropped += graph.between(t4, t3)
        if is_shorter(added + graph.between(t4, t1), dropped):
            self._flip(t1, t2, t4)
            return True
        for rank in range(graph.neighbours.shape[1]):
            t5, both = graph.neighbours[t4, rank], added + graph.neighbour_distances[t4, rank]
            if both >= dropped:
                break
            if t5 in (t1, t3):
                continue
            t6 = self._beside(t5, step if self._is_on_path(t5, t2, t4, step) else -step)
            if is_shorter(both + graph.between(t6, t1), dropped + graph.between(t6, t5)):
                self._flip(t1, t2, t4)
                self._flip(t1, t4, t6)
                self.wake(t5)
                return True
        return False

    @kernel
    def _try_insertions(
        self, t1: int, t2: int, t3: int, step: int, dropped: float, added: float
    ) -> bool:
        """t4 comes after t3, which closes t2 to t3 into a loop. The third edge opens it again."""
        graph = self.graph
        t4 = self._beside(t3, step)
        dropped += graph.between(t4, t3)
        for rank in range(graph.neighbours.shape[1]):
            t5, both = graph.neighbours[t4, rank], added + graph.neighbour_distances[t4, rank]
            if both >= dropped:
                break
            if t5 == t3 or not self._is_on_path(t5, t2, t3, step):
                continue
            for way in range(1 if graph.is_directed or t5 == t2 else 2):
                t6 = self._beside(t5, -step if way else step)
                if not is_shorter(both + graph.between(t6, t1), dropped + graph.between(t6, t5)):
                    continue
                if way:
                    self._flip(t1, t2, t6)
                    self._flip(t2, t5, t3)
                elif step == 1:
                    self._swap_paths(t2, t6, t4)
                else:
                    self._swap_paths(t1, t3, t5)
                self.wake(t4)
                self.wake(t5)
                self.wake(t6)
                return True
        return False

    @kernel(inline=True)
    def _beside(self, city: int, step: int) -> int:
        place = self.places[city] + step
        return self.tour[place if place < len(self.tour) else 0]  # type: ignore[no-any-return]

    @kernel(inline=True)
    def _is_on_path(self, city: int, first: int, last: int, step: int) -> bool:
        start, place, end = self.places[first], self.places[city], self.places[last]
        if step < 0:
            start, end = end, start
        # Of the three comparisons round a circle, two hold if the places are in order.
        return int(start <= place) + int(place <= end) + int(end < start) == 2

    @kernel
    def _flip(self, outside: int, first: int, last: int) -> None:
        """Reverse the path from `first` to `last`, or the rest if that is less work."""
        self.wake(last)
        if self._beside(outside, 1) != first:
            first, last = last, first
        cities, start = len(self.tour), self.places[first]
        count = (self.places[last] - start) % cities + 1
        if 2 * count > cities:
            start, count = start + count, cities - count
        reverse(self.tour, self.places, start, count)

    @kernel
    def _swap_paths(self, first: int, second: int, third: int) -> None:
        """Three paths start at these cities. Swapping any two gives the same tour."""
        cities, start = len(self.tour), self.places[first]
        one = (self.places[second] - start) % cities
        two = (self.places[third] - start) % cities - one
        three = cities - one - two
        while three < max(one, two):
            start, one, two, three = start + one, two, three, one
        reverse(self.tour, self.places, start, one)
        reverse(self.tour, self.places, start + one, two)
        reverse(self.tour, self.places, start, one + two)


def make_local_search(graph: CityGraph, clock: Clock) -> LocalSearch:
    arrays = {name: words(graph.cities) for name in ("tour", "places", "queue", "is_queued")}
    return LocalSearch(graph=graph, clock=clock, **arrays)  # type: ignore[arg-type]
