"""What an agent's moves give away in positions of good play, from the opening to the end."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.grading.probe import Grade, History, Probe
from plyground.agents.evaluation.stats.intervals import Interval, mean_interval
from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Bytes, Floats
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("graded positions", 1)
PHASES = ("opening", "middle_game", "endgame")
NO_MOVE = -1


class Positions(NamedTuple):
    """`losses` is what each legal action gives away beside the best. `phases` index `PHASES`."""

    histories: list[History]
    observations: Array
    masks: Bytes
    losses: Floats
    phases: Bytes


@functools.lru_cache(maxsize=4)
def load_positions(path: Path, game: Game) -> Positions:
    tensors, header = FORMAT.load(path)
    if (stored := GameId.from_header(header)) != game.identity:
        raise PlygroundError(f"the graded positions are those of {stored}, not of {game.identity}")
    phases = FORMAT.check_tensor(path, tensors, "phases", np.int8, (-1,))
    moves = FORMAT.check_tensor(path, tensors, "moves", np.int16, (len(phases), -1))
    shape = (len(phases), game.action_count)
    losses = FORMAT.check_tensor(path, tensors, "losses", np.float16, shape)
    histories = [tuple(row[row != NO_MOVE].tolist()) for row in moves]
    start = game.initial_state()
    states = [functools.reduce(type(start).play, history, start) for history in histories]
    observations = np.array([state.observation() for state in states])
    masks = np.array([state.action_mask() for state in states])
    return Positions(histories, observations, masks, losses.astype(float), phases)


def grade_move_loss(probe: Probe, samples: int | None) -> Grade:
    path = profile_of(probe.game).graded_positions
    assert path is not None
    histories, observations, masks, table, phases = load_positions(Path(path), probe.game)
    # The phases take turns in the file, so its first rows are a fair sample.
    count = check_integer("samples", samples or len(phases), 2 * len(PHASES), len(phases))
    actions = probe.ask_in_batches(observations[:count], masks[:count], histories, 0 - table)
    losses = table[np.arange(count), actions]
    details = {"no_loss_rate": (losses == 0).mean()}
    for index, phase in enumerate(PHASES):
        own = losses[phases[:count] == index]
        low, high = _interval(own, table.max())
        name = f"{phase}_loss"
        details |= {name: own.mean(), f"{name}_low": low, f"{name}_high": high}
    return probe.conclude(
        "move_loss", losses.mean(), details, _interval(losses, table.max()), count
    )


def _interval(losses: Floats, worst: float) -> Interval:
    """Student's, with room for the rare losses that a sample of this size would miss."""
    low, high = mean_interval(losses.mean(), losses.var(ddof=1), len(losses))
    # Losses are skewed: most are 0. One more sample, at the worst loss, keeps the upper end honest.
    padded = np.append(losses, worst)
    high = max(high, mean_interval(padded.mean(), padded.var(ddof=1), len(padded))[1])
    return max(low, 0.0), min(high, worst)
