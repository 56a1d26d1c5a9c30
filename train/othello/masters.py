"""What master games add to `othello_nn`: exact labels, places to start games, and a test."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plyground.agents.othello.archive import Games
from plyground.agents.othello.nn.batch_values import batch_values
from plyground.agents.othello.nn.evaluator import PatternNetwork
from plyground.agents.othello.training.positions import Positions, blank_positions
from plyground.agents.othello.training.self_play import NO_STARTS
from plyground.envs.arrays import Words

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

    def test_error(self, network: PatternNetwork, depth: int) -> dict[str, Any]:
        """The mean distance in discs from the theoretical scores, with its 95% interval."""
        errors = np.abs(batch_values(network, self.test.boards, depth) - self.test.values)
        mean, margin = float(errors.mean()), float(1.96 * errors.std() / len(errors) ** 0.5)
        interval = [mean - margin, mean + margin]
        return {"depth": depth, "positions": len(errors), "error": mean, "interval": interval}


NO_MASTERS = Masters(blank_positions(0), NO_STARTS, blank_positions(0))


def make_masters(training: Games, test: Games) -> Masters:
    turns = training.turns()
    middle = (turns.plies >= _FIRST_START_PLY) & (turns.plies <= _LAST_START_PLY)
    return Masters(solved_positions(training), turns.boards[middle], solved_positions(test))


def solved_positions(games: Games) -> Positions:
    turns = games.theoretical_turns()
    values = turns.for_mover(games.theoretical_scores).astype(np.float32)
    return Positions(turns.boards, values, np.zeros(len(turns), bool))
