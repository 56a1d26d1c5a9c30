"""Connect Four and Othello: how often the agent gives away a win or a draw."""

import numpy as np

from plyground.agents.evaluation.grading.examiner import Examiner
from plyground.agents.evaluation.grading.puzzles import make_puzzles
from plyground.agents.evaluation.grading.result import Grade
from plyground.agents.evaluation.statistics import mean_interval, score_interval
from plyground.envs.board_game import BoardGame

DEFAULT_POSITIONS = 1000
_BATCH = 50


def grade_blunders(examiner: Examiner, samples: int | None) -> Grade:
    assert isinstance(examiner.game, BoardGame)
    count = samples or DEFAULT_POSITIONS
    puzzles = make_puzzles(examiner.game, examiner.seed, count, examiner.progress)
    histories = [puzzle.history for puzzle in puzzles]
    observations = np.array([puzzle.observation for puzzle in puzzles])
    values = np.array([puzzle.values for puzzle in puzzles])
    masks = np.isfinite(values).astype(np.int8)
    batches = (slice(start, start + _BATCH) for start in range(0, count, _BATCH))
    actions = np.concatenate(
        [examiner.ask(observations[rows], masks[rows], histories[rows]) for rows in batches]
    )

    best, chosen = np.nanmax(values, axis=1), values[np.arange(count), actions]
    blunders, losses = int((np.sign(chosen) < np.sign(best)).sum()), best - chosen
    low, high = mean_interval(losses.mean(), losses.var(ddof=1), count)
    details = {"mean_loss": losses.mean(), "mean_loss_low": max(low, 0.0), "mean_loss_high": high}
    details["best_move_rate"] = (losses == 0).mean()
    # With only the two extreme outcomes, this is Wilson's interval.
    interval = score_interval(np.array([count - blunders, 0, 0, 0, blunders]))
    return examiner.conclude("blunder_rate", blunders / count, details, interval, count)
