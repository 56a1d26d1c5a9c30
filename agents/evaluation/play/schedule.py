"""Which games a match or tournament plays, and in what order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plyground.agents.evaluation.judging import RETURN, SCORE
from plyground.agents.evaluation.play.opening_files import MAX_OPENING_PLIES
from plyground.agents.evaluation.play.openings import OpeningList, draw_openings
from plyground.agents.evaluation.stats.intervals import Sprt
from plyground.envs.arrays import Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_choice, check_integer, check_number

MAX_GAMES = 10**9


@dataclass(frozen=True)
class Schedule:
    """In each round, every pairing plays one pair of games from that round's opening and seed.

    Pairs are numbered in that order. A pair is two games with the seats swapped. With more seats
    it is a whole rotation: the first agent takes each in turn, among copies of the second. In a
    game for one player, it is one episode by each agent, and counts as one game.

    Attributes:
        pairings: Indices into `names`.
        games: How many each pairing plays, unless `sprt` stops it sooner. With three or more
            players, it is rounded up to whole rotations.
        judged_by: In place of the game's own measure.
        listed: The openings, in place of random ones. The longest has `opening_plies`.
    """

    game: Game
    names: tuple[str, ...]
    pairings: tuple[tuple[int, int], ...]
    games: int
    seed: int
    opening_plies: int
    move_time: float | None = None
    sprt: Sprt | None = None
    judged_by: str | None = None
    listed: OpeningList | None = None

    def __post_init__(self) -> None:
        game = self.game
        checked: dict[str, object] = {
            "games": check_integer("games", self.games, 1, MAX_GAMES),
            "seed": check_integer("seed", self.seed, 0),
            "opening_plies": check_integer(
                "opening_plies", self.opening_plies, 0, MAX_OPENING_PLIES
            ),
        }
        if self.move_time is not None:
            checked["move_time"] = check_number("move_time", self.move_time, 0, 10**6, above=True)
        vars(self).update(checked)
        if self.judged_by is not None:
            check_choice("judged_by", self.judged_by, (SCORE, RETURN))
        if game.players == 2 and self.games % 2:
            raise PlygroundError(
                f"games must be even, since each opening is played from both seats: {self.games}"
            )
        vars(self)["games"] += -self.games % game.players
        if self.opening_plies and (game.chance or game.simultaneous or game.players == 1):
            raise PlygroundError(f"{game.name} has no openings, so opening_plies must be 0")
        if self.sprt is not None and self.judged_by == SCORE and game.players > 2:
            raise PlygroundError("with three or more players, an SPRT goes by return, not by score")

    @property
    def size(self) -> int:
        """The games, or episodes, of a pair."""
        return max(self.game.players, 2)

    @property
    def rounds(self) -> int:
        return self.games // self.game.players

    @property
    def pairs(self) -> int:
        return self.rounds * len(self.pairings)

    def openings(self) -> Words:
        """One for each round, shape (openings, plies). If there are fewer, they repeat."""
        seed = derive_seed(self.seed, 0)
        if self.listed:
            return self.listed.shuffled(seed)
        return draw_openings(self.game, self.opening_plies, self.rounds, seed)

    @cached_property
    def _pairings(self) -> Words:
        return np.array(self.pairings, np.int64)

    def most_seats(self, agent: int) -> int:
        """How many seats of one game the agent may hold."""
        players = self.game.players
        if (agent, agent) in self.pairings:
            return players
        return players - 1 if players > 2 and agent in self._pairings[:, 1] else 1

    def seating(self, first_pair: int, pairs: int) -> tuple[Words, Words]:
        """For every game of each of these pairs: the round, and the agent in each seat."""
        rounds, pairing = np.divmod(np.arange(first_pair, first_pair + pairs), len(self.pairings))
        sides = 1 - np.eye(self.size, self.game.players, dtype=np.int64)
        seats = self._pairings[pairing][:, sides].reshape(-1, self.game.players)
        return rounds.repeat(self.size), np.ascontiguousarray(seats)
