"""`threads=N`: several copies of a search, which work on one move together."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from plyground.agents.compiled_agent import UNMETERED, choose_all
from plyground.agents.search.searcher import Search, Searcher
from plyground.agents.search.sharing import HEIGHTS, SearchTable, ThreadClaims
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.support.errors import check_integer
from plyground.support.threads import share_out

MOST_THREADS = 64


class Team(Searcher):
    """The caller's thread runs `policy` and chooses the move. The others only fill its tables."""

    def __init__(self, game: Game, search: Search, threads: int) -> None:
        super().__init__(game, search)
        self._owner, self._threads = search, threads
        self._make_members()

    def _make_members(self) -> None:
        self._members: list[Search] = []
        self._views: dict[SearchTable, list[SearchTable]] = {
            table: [] for table in _tables_of(self._owner)
        }
        keys = np.zeros((HEIGHTS, self._threads), np.int64)
        for thread in range(self._threads):
            for table, views in self._views.items():
                views.append(table.share(ThreadClaims(keys=keys, thread=thread)))
            in_place_of = {id(table): views[thread] for table, views in self._views.items()}
            self._members.append(copy.deepcopy(self._owner, in_place_of))
        self.policy = self._members[0]

    def __getstate__(self) -> dict[str, Any]:
        """Copies of the members would share nothing, so a copy makes its own."""
        return vars(self) | {"policy": None, "_members": None, "_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_members()

    def _spaces(self) -> list[Space]:
        return [member.space for member in self._members]

    def _search(
        self, boards: Array, masks: Bytes, seeds: Words, actions: Words, costs: Words
    ) -> int:
        if len(actions) == 0:
            return super()._search(boards, masks, seeds, actions, costs)
        for row in range(len(actions)):
            one = slice(row, row + 1)
            self._choose_one(boards[one], masks[one], seeds[one], actions[one], costs[one])
            if actions[row] < 0:
                return row
        return -1

    def _choose_one(
        self, board: Array, mask: Bytes, seed: Words, action: Words, cost: Words
    ) -> None:
        for table, views in self._views.items():
            table.forget()
            for view in views:
                view.age = table.age
        budget, *others = (member.budget for member in self._members)
        for other in others:
            # A server may have changed the limits since the last move.
            other.max_depth, other.max_nanoseconds = budget.max_depth, budget.max_nanoseconds
            other.halted = False

        def think(thread: int, first: int, last: int) -> None:
            if thread:
                member, unused = self._members[thread], np.empty_like(action)
                choose_all(member, board, mask, seed ^ thread, unused, UNMETERED)
                return
            try:
                choose_all(self.policy, board, mask, seed, action, cost)
            finally:
                for other in others:
                    other.halted = True

        share_out(think, self._threads, self._threads)
        budget.nodes += sum(other.nodes for other in others)
        cost[:, 1] = budget.nodes


def _tables_of(owner: Compiled) -> Iterator[SearchTable]:
    for field in owner.__getstate__().values():
        if isinstance(field, SearchTable):
            yield field
        elif isinstance(field, Compiled):
            yield from _tables_of(field)


def make_searcher(game: Game, search: Search, threads: int) -> Searcher:
    """Threads share their work through tables, and rules in Python run on one at a time."""
    check_integer("threads", threads, 1, MOST_THREADS)
    if threads > 1 and game.compiled and any(_tables_of(search)):
        return Team(game, search, threads)
    return Searcher(game, search)
