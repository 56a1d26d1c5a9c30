"""The positions that the model is fitted to: the latest generations', and masters' games."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plyground.agents.othello.archive import Games
from plyground.agents.othello.nn.batch_values import batch_values
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.training.positions import (
    Positions,
    blank_positions,
    count_empties,
    join,
    load_positions,
)
from plyground.agents.othello.training.self_play import NO_STARTS
from plyground.envs.arrays import Words
from plyground.train.measures import Measure

POSITION_FILES = f"generation-{5 * '[0-9]'}.safetensors"
_MOST_VALIDATION_POSITIONS = 50_000
# Searches solve later positions, and earlier ones repeat, so only a few of those are kept.
_FEWEST_USEFUL_EMPTIES, _MOST_USEFUL_EMPTIES, _ONE_IN = 9, 53, 4


class Replay:
    """Each generation is also a file, so a resumed run sees exactly the same positions."""

    def __init__(self, folder: Path, window: int, outside: Positions) -> None:
        self._folder = folder
        self._window = window
        self._training: dict[int, Positions] = {}
        self._held_out: dict[int, Positions] = {}
        self._hold(0, outside)

    def add(self, generation: int, positions: Positions) -> None:
        self._folder.mkdir(exist_ok=True)
        positions.save(self._path(generation))
        self._hold(generation, positions)

    def reload(self, generation: int) -> None:
        """Read back the window that ends with this generation."""
        for earlier in range(max(generation - self._window, 0) + 1, generation + 1):
            self._hold(earlier, load_positions(self._path(earlier)))

    def remove_files(self, up_to_generation: int) -> None:
        for generation in range(1, up_to_generation + 1):
            self._path(generation).unlink(missing_ok=True)

    def __len__(self) -> int:
        return sum(map(len, self._training.values()))

    def sampler(self, size: int, seed: int) -> Callable[[int], Positions]:
        """Gives a uniform sample of the training positions for each step's number."""
        pool = join(list(self._training.values()))
        return lambda step: pool.take(
            np.random.default_rng([seed, step]).integers(len(pool), size=size)
        )

    def validation(self) -> Positions:
        """The latest positions from games that are never trained on."""
        return join(list(self._held_out.values()))[-_MOST_VALIDATION_POSITIONS:]

    def _hold(self, generation: int, positions: Positions) -> None:
        empties = count_empties(positions.boards)
        is_useful = (empties >= _FEWEST_USEFUL_EMPTIES) & (empties <= _MOST_USEFUL_EMPTIES)
        is_useful[::_ONE_IN] = True
        self._training[generation] = positions.take(np.flatnonzero(is_useful & ~positions.held_out))
        self._held_out[generation] = positions[positions.held_out]
        # Labels improve fastest at first, so the window grows with the run.
        for stale in range(1, generation - min(self._window, 1 + generation // 3) + 1):
            self._training.pop(stale, None)
            self._held_out.pop(stale, None)

    def _path(self, generation: int) -> Path:
        return self._folder / f"generation-{generation:05}.safetensors"


# Earlier positions repeat from game to game, and later ones leave little to learn.
_FIRST_START_PLY, _LAST_START_PLY = 8, 38


@dataclass(frozen=True)
class Masters:
    """
    Attributes:
        solved: The training games' positions that have a theoretical score.
        starts: (n, 2) positions of the training games that self-play can go on from.
        test: As `solved`, from the test years.
    """

    solved: Positions
    starts: Words
    test: Positions

    def draw_starts(self, count: int, rng: np.random.Generator) -> Words:
        if not len(self.starts):
            return NO_STARTS
        return self.starts[rng.integers(len(self.starts), size=count)]

    def test_error(self, network: PatternNetwork, depth: int) -> Measure:
        """The mean distance in discs from the theoretical scores, with its 95% interval."""
        errors = np.abs(batch_values(network, self.test.boards, depth) - self.test.values)
        mean, margin = float(errors.mean()), float(1.96 * errors.std() / len(errors) ** 0.5)
        return Measure(mean, (mean - margin, mean + margin), len(errors), ".2f")


NO_MASTERS = Masters(blank_positions(0), NO_STARTS, blank_positions(0))


def make_masters(training: Games, test: Games) -> Masters:
    turns = training.turns()
    middle = (turns.plies >= _FIRST_START_PLY) & (turns.plies <= _LAST_START_PLY)
    return Masters(solved_positions(training), turns.boards[middle], solved_positions(test))


def solved_positions(games: Games) -> Positions:
    turns = games.theoretical_turns()
    values = turns.for_mover(games.theoretical_scores).astype(np.float32)
    return Positions(turns.boards, values, np.zeros(len(turns), bool))
