"""Self-play, and the labelled positions that come of it."""

import copy
from dataclasses import dataclass

import numpy as np

from plyground.agents.othello.endgame.prover import make_endgame
from plyground.agents.othello.endgame.solver import Endgame
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.probcut.search import SelectiveSearch, make_selective_search
from plyground.agents.othello.training.positions import LABEL_PARTS, Positions, blank_positions
from plyground.agents.search.budget import Budget, make_budget
from plyground.agents.search.searcher import search_fields
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, random_below, random_fraction, random_seed
from plyground.envs.othello.game import Othello
from plyground.envs.othello.rules import Discs

_MOST_MOVES = 60
_LONGEST_OPENING = 12
ONE_GAME_IN = 32
NO_STARTS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class SelfPlaySettings:
    """How games are played and labelled.

    Attributes:
        depth: Plies searched for each move and label.
        probcut: The width of the search's margins, in standard deviations.
        exact: Positions with at most this many empties are solved.
        exploration: The share of moves that are played at random.
        blend: A label is this share of the next position's label, and the rest its own search.
    """

    depth: int
    probcut: float
    exact: int
    exploration: float
    blend: float


class _Player(Compiled):
    search: SelectiveSearch
    endgame: Endgame
    exploration: float
    blend: float
    stream: Words
    # For each recorded position: its seat, and how far to trust what followed it.
    seats: Words
    trust: Floats

    @kernel
    def play(self, start: Discs, boards: Words, values: Array) -> int:
        """Record one game, and return its number of positions. Passes are not recorded."""
        search, rules, stream = self.search, self.endgame.rules, self.stream
        if start.own | start.other:
            position, opening = start, random_below(stream, 2)
        else:
            position, opening = rules.start(), 1 + random_below(stream, _LONGEST_OPENING)
        count = ply = 0
        self.endgame.forget()
        while not rules.is_over(position):
            legal = rules.legal(position)
            action = rules.random_action(legal, stream)
            if legal and ply >= opening - 1:
                if self.endgame.applies(position):
                    self.endgame.budget.begin()
                    guess = -float(values[count - 1]) if count else 0.0
                    values[count] = self.endgame.score(position, legal, guess)
                    best, self.trust[count] = self.endgame.action, 0.0
                else:
                    best = search.think(position, legal, random_seed(stream))
                    values[count], self.trust[count] = search.result.value, self.blend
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
            # As a file holds it, so that a resumed run has the same labels.
            values[index], seat = np.rint(LABEL_PARTS * later) / LABEL_PARTS, self.seats[index]


@kernel
def _play_all(
    player: _Player,
    seed: int,
    games: Words,
    starts: Words,
    boards: Words,
    values: Array,
    held_out: Array,
) -> int:
    total = 0
    for game in games:
        player.stream[0] = combine(seed, game)
        start = Discs(starts[game, 0], starts[game, 1]) if game < len(starts) else Discs(0, 0)
        count = player.play(start, boards[total:], values[total:])
        held_out[total : total + count] = game % ONE_GAME_IN == 0
        total += count
    return total


def play_games(
    network: PatternNetwork, settings: SelfPlaySettings, seed: int, starts: Words, games: range
) -> Positions:
    """Each game depends on the seed and its own number alone. One in `ONE_GAME_IN` is held out.

    The games numbered below `len(starts)` go on from those (own, other) bitboards.
    """
    game, network = Othello(), copy.deepcopy(network)
    budget = make_budget(settings.depth, None, None)
    player = _Player(
        search=make_selective_search(search_fields(game, budget), network, settings.probcut),
        endgame=make_endgame(game, Budget(), settings.exact, network),
        exploration=settings.exploration,
        blend=settings.blend,
        stream=np.zeros(1, np.int64),
        seats=np.zeros(_MOST_MOVES, np.int64),
        trust=np.zeros(_MOST_MOVES),
    )
    made = blank_positions(_MOST_MOVES * len(games))
    numbers = np.array(games, np.int64)
    count = _play_all(player, seed, numbers, starts, made.boards, made.values, made.held_out)
    return made[:count]
