"""Games of the network against itself, with every position labelled."""

import copy
from dataclasses import dataclass

import numpy as np

from plyground.agents.othello.endgame import Endgame, make_endgame
from plyground.agents.othello.network import PatternNetwork
from plyground.agents.othello.positions import Positions, blank_positions
from plyground.agents.search.alphabeta import AlphaBeta, make_search
from plyground.agents.search.budget import Budget, make_budget
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, random_below, random_fraction, random_seed
from plyground.envs.othello.game import Othello

_MOST_MOVES = 60
_LONGEST_OPENING = 12
ONE_GAME_IN = 32


@dataclass(frozen=True)
class SelfPlaySettings:
    """How games are played and labelled.

    Attributes:
        depth: Plies searched for each move and label.
        exact: Positions with at most this many empties are solved.
        exploration: The share of moves that are played at random.
        blend: A label is this share of the next position's label, and the rest its own search.
    """

    depth: int
    exact: int
    exploration: float
    blend: float


class _Player(Compiled):
    search: AlphaBeta
    endgame: Endgame
    exploration: float
    blend: float
    stream: Words
    # For each recorded position: its seat, and how far to trust what followed it.
    seats: Words
    trust: Floats

    @kernel
    def play(self, boards: Words, values: Array) -> int:
        """Record one game, and return its number of positions. Passes are not recorded."""
        search, rules, stream = self.search, self.endgame.rules, self.stream
        opening = 1 + random_below(stream, _LONGEST_OPENING)
        position, count, ply = rules.start(), 0, 0
        self.endgame.table.forget()
        while not rules.is_over(position):
            legal = rules.legal(position)
            action = rules.random_action(legal, stream)
            if legal and ply >= opening - 1:
                if self.endgame.applies(position):
                    self.endgame.budget.begin()
                    values[count] = self.endgame.score(position, legal)
                    best, self.trust[count] = self.endgame.action, 0.0
                else:
                    best = search.think(position, legal, random_seed(stream))
                    values[count], self.trust[count] = search.findings.value, self.blend
                if ply >= opening and random_fraction(stream) >= self.exploration:
                    action = best
                if action != best:
                    self.trust[count] = 0.0
                boards[count, 0], boards[count, 1] = position
                self.seats[count] = ply & 1
                count += 1
            position = rules.play(position, action)
            ply += 1
        self._blend_backwards(values, count, rules.score(position), ply & 1)
        return count

    @kernel(inline=True)
    def _blend_backwards(self, values: Array, count: int, score: float, seat: int) -> None:
        later = float(score)
        for index in range(count - 1, -1, -1):
            later = later if self.seats[index] == seat else -later
            later = self.trust[index] * later + (1.0 - self.trust[index]) * values[index]
            values[index], seat = later, self.seats[index]


@kernel
def _play_all(
    player: _Player, seed: int, games: Words, boards: Words, values: Array, held_out: Array
) -> int:
    total = 0
    for game in games:
        player.stream[0] = combine(seed, game)
        count = player.play(boards[total:], values[total:])
        held_out[total : total + count] = game % ONE_GAME_IN == 0
        total += count
    return total


def play_games(
    network: PatternNetwork, settings: SelfPlaySettings, seed: int, games: range
) -> Positions:
    """Each game depends on the seed and its own number alone. One in `ONE_GAME_IN` is held out."""
    game = Othello()
    player = _Player(
        search=make_search(game, make_budget(settings.depth, None, None), copy.deepcopy(network)),
        endgame=make_endgame(game, Budget(), settings.exact),
        exploration=settings.exploration,
        blend=settings.blend,
        stream=np.zeros(1, np.int64),
        seats=np.zeros(_MOST_MOVES, np.int64),
        trust=np.zeros(_MOST_MOVES),
    )
    made = blank_positions(_MOST_MOVES * len(games))
    numbers = np.array(games, np.int64)
    return made[: _play_all(player, seed, numbers, made.boards, made.values, made.held_out)]
