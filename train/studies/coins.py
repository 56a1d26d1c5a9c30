"""The games of the coin arena's study, and what is measured in them."""

import contextlib
import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.coin_arena.partition import bands
from plyground.agents.coin_arena.tracks import Tracks, follow
from plyground.agents.evaluation.play.entrants import distinct_names
from plyground.agents.evaluation.play.played import by_agent
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.records import read_record
from plyground.envs.arrays import Array, Floats
from plyground.envs.coin_arena.game import CoinArena
from plyground.support.errors import PlygroundError
from plyground.train.run import Run
from plyground.train.studies.estimates import Estimate
from plyground.train.studies.intruder import make_intruder
from plyground.train.studies.stages import play_stage, record_of

ITSELF = "itself"
AGENT, OPPONENT = 0, 1
_BANDS = 3


@dataclass(frozen=True)
class Meeting:
    """One agent against one opponent. Means are by game, and counts of coins are their values.

    Attributes:
        ticks_to_separate: Until no ninth of the board holds both; the whole game if that is never.
        share_apart: Of the ticks, those that end so.
        distance: The mean Manhattan distance between the players.
        calm_coins: The agent's, in the ticks of the incursion but in games that have none.
    """

    agent: str
    opponent: str
    score: Estimate
    coins: Estimate
    opponent_coins: Estimate
    collisions: Estimate
    ticks_to_separate: Estimate
    never_separate: Estimate
    share_apart: Estimate
    distance: Estimate
    calm_coins: Estimate
    incursion_coins: Estimate
    incursion_collisions: Estimate


class Visits(NamedTuple):
    """Shares of the ticks, by row and column.

    Attributes:
        around: Where the opponent was, seen from an agent in the middle cell.
    """

    agent: Floats
    opponent: Floats
    around: Floats


class Study:
    """Every pairing plays on the same walls and coins, with an incursion and without."""

    def __init__(
        self,
        run: Run,
        game: CoinArena,
        games: int,
        seed: int,
        workers: int | None,
        incursion: range,
    ) -> None:
        self._run, self._game, self._games = run, game, games
        self._seed, self._workers, self._incursion = seed, workers, incursion

    def meet_all(
        self, agents: Sequence[str], opponents: Sequence[str]
    ) -> list[tuple[Meeting, Visits]]:
        """By agent, and then by opponent."""
        pairings = list(itertools.product(agents, opponents))
        met = []
        for number, (agent, opponent) in enumerate(pairings, start=1):
            print(f"{number} of {len(pairings)}: {agent} against {opponent}", file=sys.stderr)
            spec = agent if opponent == ITSELF else opponent
            calm = self._play(f"calm-{number}", agent, spec)
            with contextlib.closing(make_intruder(self._game, spec, self._incursion)) as intruder:
                pursued = self._play(f"incursion-{number}", agent, intruder)
            met.append((self._measure(agent, opponent, calm, pursued), self._visits(calm)))
        return met

    def _play(self, stage: str, agent: str, opponent: str | Agent) -> Tracks:
        """Tracks of the shape (pairs, games of a pair, agent or opponent, ticks)."""
        names = distinct_names([agent, opponent])
        schedule = Schedule(self._game, names, ((0, 1),), self._games, self._seed, 0)
        play_stage(self._run, stage, schedule, [agent, opponent], self._workers)
        tracks = self._follow(record_of(self._run, stage))
        return Tracks(*(by_agent(each.swapaxes(1, 2)) for each in tracks))

    def _follow(self, record: Path) -> Tracks:
        seeds = np.zeros(self._games, np.int64)
        actions = np.zeros((self._games, self._game.ticks, 2), np.int64)
        for row, line in enumerate(itertools.islice(read_record(record), 1, self._games + 1)):
            seeds[row], actions[row] = line["seed"], line["actions"]
        # The rules check nothing, and a resumed record may have been edited.
        if actions.min() < 0 or actions.max() >= self._game.action_count:
            raise PlygroundError(f"{record} is damaged: it has an action that does not exist")
        return follow(self._game, seeds, actions)

    def _measure(self, agent: str, opponent: str, calm: Tracks, pursued: Tracks) -> Meeting:
        game, during = self._game, self._incursion
        apart = _in_other_bands(calm.rows, game.height) | _in_other_bands(calm.columns, game.width)
        never = ~apart.any(axis=-1)
        coins, collisions = calm.coins.sum(axis=-1), calm.collisions[:, :, AGENT].sum(axis=-1)
        by_game = {
            "score": coins[..., AGENT] - game.collision_penalty * collisions,
            "coins": coins[..., AGENT],
            "opponent_coins": coins[..., OPPONENT],
            "collisions": collisions,
            "ticks_to_separate": np.where(never, game.ticks, apart.argmax(axis=-1) + 1),
            "never_separate": never,
            "share_apart": apart.mean(axis=-1),
            "distance": (abs(_offsets(calm.rows)) + abs(_offsets(calm.columns))).mean(axis=-1),
            "calm_coins": calm.coins[:, :, AGENT, during].sum(axis=-1),
            "incursion_coins": pursued.coins[:, :, AGENT, during].sum(axis=-1),
            "incursion_collisions": pursued.collisions[:, :, AGENT, during].sum(axis=-1),
        }
        # The two games of a pair share their coins, so a pair is one sample.
        means = {name: Estimate.of_mean(each.mean(axis=1)) for name, each in by_game.items()}
        return Meeting(agent, opponent, **means)

    def _visits(self, tracks: Tracks) -> Visits:
        height, width = self._game.height, self._game.width
        rows, columns = tracks.rows, tracks.columns
        own, others = (
            _shares(rows[:, :, who], columns[:, :, who], height, width) for who in (AGENT, OPPONENT)
        )
        down, across = _offsets(rows) + height - 1, _offsets(columns) + width - 1
        return Visits(own, others, _shares(down, across, 2 * height - 1, 2 * width - 1))


def _in_other_bands(coordinates: Array, side: int) -> Array:
    held = bands(side, _BANDS)[coordinates]
    return np.asarray(held[:, :, AGENT] & held[:, :, OPPONENT] == 0)


def _offsets(coordinates: Array) -> Array:
    return np.asarray(coordinates[:, :, OPPONENT] - coordinates[:, :, AGENT])


def _shares(rows: Array, columns: Array, height: int, width: int) -> Floats:
    counts = np.bincount((width * rows + columns).ravel(), minlength=height * width)
    return counts.reshape(height, width) / rows.size
