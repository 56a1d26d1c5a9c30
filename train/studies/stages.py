"""A study's games: gauntlets that are recorded, so that they resume, on openings kept apart."""

import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.evaluation.play.contest import Contest
from plyground.agents.evaluation.play.openings import draw_openings
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.tally import Pairs
from plyground.agents.evaluation.results import MatchResult
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError
from plyground.train.run import Run


@dataclass(frozen=True, kw_only=True)
class _GivenOpenings(Schedule):
    given: Words

    def openings(self) -> Words:
        return self.given


class Gauntlet(NamedTuple):
    """`scores` has shape (matches, openings): the candidate's, over both seats."""

    matches: list[MatchResult]
    scores: Floats


def record_of(run: Run, stage: str) -> Path:
    return run.folder / "games" / f"{stage}.jsonl"


def play_stage(
    run: Run,
    stage: str,
    schedule: Schedule,
    agents: Sequence[str | Agent],
    workers: int | None,
    listener: Callable[[Pairs], None] | None = None,
) -> list[MatchResult]:
    """Play the games that the stage's record lacks. A forfeit stops the study."""
    contest, record = Contest(schedule, listener), record_of(run, stage)
    contest.run(agents, workers=workers, ray=None, record=record, resume=True, progress=True)
    matches = [tally.result() for tally in contest.tallies]
    if forfeits := [each for match in matches for each in match.forfeits]:
        raise PlygroundError(f"{forfeits[0].agent} forfeited in {stage}: {forfeits[0].reason}")
    return matches


class Stages:
    """Openings come in two sets with none in common: one to explore on, and a fresh one.

    Args:
        most_games: For each set, the most games that a pairing plays on it.
    """

    EXPLORING, FRESH = 0, 1

    def __init__(
        self,
        run: Run,
        game: str | Game,
        seed: int,
        workers: int | None,
        most_games: tuple[int, int],
    ) -> None:
        self._run, self._game, self._seed, self._workers = run, make_game(game), seed, workers
        count = sum(most_games) // 2
        drawn = draw_openings(self._game, self._game.opening_plies, count, derive_seed(seed, 0))
        self._openings = drawn[: most_games[0] // 2], drawn[most_games[0] // 2 :]

    def gauntlet(
        self,
        stage: str,
        candidates: Mapping[str, str],
        opponents: Mapping[str, str],
        games: int,
        openings: int,
    ) -> Gauntlet:
        """Each candidate plays each opponent. Both map names to specs; `stage` sets the seed."""
        specs = {**candidates, **opponents}
        first = range(len(candidates))
        pairings = tuple((a, b) for a in first for b in range(len(candidates), len(specs)))
        schedule = _GivenOpenings(
            self._game,
            tuple(specs),
            pairings,
            games,
            derive_seed(self._seed, 1, zlib.crc32(stage.encode())),
            self._game.opening_plies,
            given=self._openings[openings],
        )
        print(f"{stage}: {games * len(pairings):,} games", file=sys.stderr)
        batches: list[Pairs] = []
        agents = list(specs.values())
        matches = play_stage(self._run, stage, schedule, agents, self._workers, batches.append)
        scores = np.concatenate([each.half_points.sum(axis=1) for each in batches]) / 4
        return Gauntlet(matches, scores.reshape(-1, len(pairings)).T)
