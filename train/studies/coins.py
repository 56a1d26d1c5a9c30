"""The coin arena's study: its games, its tables and its figure."""

import contextlib
import itertools
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from plyground.agents.agent import Agent
from plyground.agents.coin_arena.encounters import Tracks, follow
from plyground.agents.coin_arena.partition import bands
from plyground.agents.evaluation.play.entrants import distinct_names
from plyground.agents.evaluation.play.played import by_agent
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.records import read_record
from plyground.envs.arrays import Array, Floats
from plyground.envs.coin_arena.game import CoinArena
from plyground.support.errors import PlygroundError
from plyground.train.run import Run
from plyground.train.studies.intruder import make_intruder
from plyground.train.studies.report import Estimate, ReportTable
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


# Heat is a cell's share of the ticks, over what an even spread would give it.
_HEAT = Normalize(0, 3)
_INCHES_A_MAP = 1.3
_LETTERS_A_LINE = 12


def tables(meetings: Sequence[Meeting], games: int, incursion: range) -> list[ReportTable]:
    def table(title: str, columns: dict[str, tuple[str, str]]) -> ReportTable:
        rows = [
            [each.agent, each.opponent]
            + [_format(getattr(each, field), style) for field, style in columns.values()]
            for each in sorted(meetings, key=lambda each: opponents.index(each.opponent))
        ]
        return ReportTable(title, ["agent", "against", *columns], rows)

    opponents = [each.opponent for each in meetings]
    return [
        table(
            f"Totals for a game: means of {games:,} games, with half of their 95% interval.",
            {
                "score": ("score", ".1f"),
                "coins": ("coins", ".1f"),
                "the other's coins": ("opponent_coins", ".1f"),
                "collisions": ("collisions", ".2f"),
            },
        ),
        table(
            "Separating, and keeping apart. Apart means that no ninth of the board holds both.",
            {
                "ticks to separate": ("ticks_to_separate", ".1f"),
                "never": ("never_separate", ".1%"),
                "time apart": ("share_apart", ".1%"),
                "mean distance": ("distance", ".1f"),
            },
        ),
        table(
            f"Giving way, in ticks {incursion[0]} to {incursion[-1]}, while the opponent pursues.",
            {
                "coins if left alone": ("calm_coins", ".1f"),
                "coins": ("incursion_coins", ".1f"),
                "collisions": ("incursion_collisions", ".2f"),
            },
        ),
    ]


def _format(estimate: Estimate, style: str) -> str:
    low, high = estimate.interval
    return f"{estimate.value:{style}} ± {(high - low) / 2:{style}}"


def figure(met: Sequence[tuple[Meeting, Visits]]) -> Figure:
    """A column for each agent, and for each opponent rows for both players and for their offset."""
    columns: dict[str, dict[str, Floats]] = {}
    for meeting, visits in met:
        maps, opponent = columns.setdefault(meeting.agent, {}), meeting.opponent
        maps[f"the agent, against {opponent}"] = visits.agent * visits.agent.size
        if opponent != ITSELF:
            maps[f"{opponent}, against the agent"] = visits.opponent * visits.agent.size
        maps[f"{opponent}, seen from the agent"] = visits.around * visits.agent.size
    labels = list(next(iter(columns.values())))
    size = _INCHES_A_MAP * len(columns) + 2.4, _INCHES_A_MAP * len(labels) + 0.6
    picture = Figure(figsize=size, layout="compressed")
    grid = picture.subplots(len(labels), len(columns), squeeze=False)
    for column, (agent, maps) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(_wrapped(agent), fontsize=10, parse_math=False)
        for axes, heat in zip(column, maps.values(), strict=True):
            _plot_map(axes, heat)
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(_wrapped(label), rotation=0, ha="right", va="center", parse_math=False)
    scale = "time on a cell\n(1: an even spread)"
    picture.colorbar(grid[0, 0].images[0], ax=grid, shrink=0.5, extend="max", label=scale)
    return picture


def _plot_map(axes: Axes, heat: Floats) -> None:
    axes.imshow(heat, cmap="magma", norm=_HEAT, interpolation="nearest")
    axes.set(xticks=[], yticks=[])


def _wrapped(name: str) -> str:
    return textwrap.fill(name.replace(":", ": ", 1), _LETTERS_A_LINE, max_lines=4, placeholder="…")
