"""`tactical` where players take turns to put a stone down, which can win but never lose."""

from typing import Any

import numpy as np

from plyground.agents.search.budget import Budget
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.spaces.slots import GridSpace, make_space
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.game import Game
from plyground.envs.stone_rules import CELLS

_NO_THREAT = -1


class StoneTactics(Search):
    """It plays the move of a two-ply `alphabeta`, which goes on to look for a better one.

    Here no move that is safe can be better than another, so the first will do.
    """

    space: GridSpace
    moves: Words

    @kernel
    def search(self, position: int, allowed: int) -> None:
        space, result = self.space, self.result
        random_word(space.stream)  # `alphabeta` draws one for its evaluator
        moves = self.moves[: space.shuffle(position, allowed, self.moves)]
        for action in moves:
            value = self._gain(position, action)
            if value > 0:
                result.choose(action, value)
                result.depth, result.proven = 1, True
                return
        threat, loss, result.depth = _NO_THREAT, 0.0, 2
        for action in moves:
            child = space.play(position, action)
            # The reply that beat the last move is likely to beat this one.
            if 0 <= threat != action and self._gain(child, threat) > 0:
                continue
            replies = space.legal(child)
            while replies:
                threat = space.first(child, replies)
                loss = self._gain(child, threat)
                if loss > 0:
                    break
                replies = space.rest(replies)
            if not replies:
                result.choose(action, 0.0)
                return
        result.choose(moves[0], -loss)
        result.proven = True

    @kernel(inline=True)
    def _gain(self, position: int, action: int) -> float:
        """The value of a move that wins at once, and 0 for any other."""
        space = self.space
        rules: Any = space.simulator.rules
        state = space.simulator.states[position]
        self.budget.nodes += 1
        if not rules.may_win(state[CELLS:].view(np.int8), action, 1 + rules.player(state)):
            return 0.0
        child = space.play(position, action)
        return -space.final_value(child) if space.is_over(child) else 0.0


def make_stone_tactics(game: Game) -> Searcher:
    fields = search_fields(game, Budget(), space=make_space(game, plies=2))
    return Searcher(game, StoneTactics(**fields, moves=np.zeros(game.action_count, np.int64)))
