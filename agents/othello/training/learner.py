"""Fitting the pattern model to labelled positions, on several threads."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from plyground.agents.othello.training.model import DISCS_PER_UNIT, Model, groups
from plyground.agents.othello.training.positions import Positions, count_empties
from plyground.agents.othello.training.step import Batch, make_batch, make_blocks
from plyground.envs.arrays import Array, Words
from plyground.support.threads import check_stop, share_out

# Beyond this many discs an error counts linearly, so one wild label cannot dominate a batch.
HUBER_DISCS = 6.0
_EMPTIES_PER_REPORTED_PHASE = 10
# With less work for each, threads would spend a step waiting for each other.
_MOST_THREADS_PER_BLOCK = 4
_STEPS_READ_BY_A_THREAD, _MOST_READ = 4, 1 << 18
# `predict` takes this many positions at once, however small the batches are.
_LEAST_ROOM = 2048

# Gives the positions of a step, by its number. Several threads call it at once.
Draw = Callable[[int], Positions]
# Work on one part of one block.
_Job = Callable[[int, int], None]


class Learner:
    """The model with its optimiser."""

    def __init__(self, model: Model, batch_size: int, weight_decay: float, threads: int) -> None:
        self.model, self.weight_decay = model, weight_decay
        room = max(batch_size, _LEAST_ROOM)
        self._blocks = make_blocks(model, room)
        self._values = np.zeros((len(self._blocks), room), np.float32)
        self._parts = min(threads // math.gcd(threads, len(self._blocks)), _MOST_THREADS_PER_BLOCK)
        self.threads = min(threads, self._parts * len(self._blocks))
        at_once = max(min(_STEPS_READ_BY_A_THREAD * self.threads, _MOST_READ // room), 1)
        self._batches = [make_batch(room) for _ in range(at_once + 1)]
        # The parts of a block take about equal numbers of picks.
        picks = groups()[:, 0]
        shares = np.linspace(0, picks[-1], self._parts + 1)
        self._groups = list(itertools.pairwise(np.searchsorted(picks, shares).tolist()))

    def fit(self, draw: Draw, rates: Sequence[float]) -> float:
        """Take a step at each of these learning rates. Returns the mean loss."""
        with np.errstate(all="ignore"):
            loss = float(np.mean(self._take_steps(draw, rates)))
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss}")
        if not all(np.isfinite(array).all() for array in vars(self.model).values()):
            raise FloatingPointError("the weights are not finite")
        return loss

    def _take_steps(self, draw: Draw, rates: Sequence[float]) -> list[float]:
        losses: list[float] = []
        # A step's second half runs with the next one's first, which saves the threads a wait.
        waiting: list[_Job] = []
        for (batch, labels), rate in zip(self._read(draw, len(rates)), rates, strict=True):
            errors = self._forward(batch, len(labels), *waiting) - labels
            losses.append(huber_loss(errors))
            slopes = errors.clip(-HUBER_DISCS, HUBER_DISCS) / np.float32(DISCS_PER_UNIT)
            waiting = [functools.partial(self._backward, batch, slopes, rate)]
        self._share(*waiting)
        return losses

    def _read(self, draw: Draw, steps: int) -> Iterator[tuple[Batch, Array]]:
        """Each step's batch and labels. A batch is not reused until the one after it is done."""

        def read(start: int, thread: int, first: int, last: int) -> list[tuple[Batch, Array]]:
            drawn = []
            for step in range(start + first, start + last):
                positions, batch = draw(step), self._batches[step % len(self._batches)]
                batch.read(positions.boards)
                drawn.append((batch, positions.values))
            return drawn

        at_once = len(self._batches) - 1
        for start in range(0, steps, at_once):
            check_stop()
            count = min(at_once, steps - start)
            for drawn in share_out(functools.partial(read, start), count, self.threads):
                yield from drawn

    def _forward(self, batch: Batch, size: int, *earlier: _Job) -> Array:
        def load(block: int, part: int) -> None:
            self._blocks[block].load(batch, *self._groups[part])

        def forward(block: int, part: int) -> None:
            first, last = size * part // self._parts, size * (part + 1) // self._parts
            self._blocks[block].forward(batch, first, last, self._values[block])

        if self._parts == 1:
            self._share(*earlier, load, forward)
        else:
            self._share(*earlier, load)
            self._share(forward)
        values: Array = DISCS_PER_UNIT * self._values[:, :size].sum(axis=0)
        return values

    def _backward(self, batch: Batch, slopes: Array, rate: float, block: int, part: int) -> None:
        self._blocks[block].backward(batch, *self._groups[part], slopes)
        self._blocks[block].update(batch, *self._groups[part], rate, self.weight_decay)

    def _share(self, *jobs: _Job) -> None:
        def work(thread: int, first: int, last: int) -> None:
            for task, job in itertools.product(range(first, last), jobs):
                job(*divmod(task, self._parts))

        share_out(work, len(self._blocks) * self._parts, self.threads)

    def predict(self, boards: Words) -> Array:
        """The value in discs of each (own, other) pair of bitboards."""
        batch, size, values = self._batches[0], self._values.shape[1], []
        for first in range(0, len(boards), size):
            check_stop()
            chunk = boards[first : first + size]
            batch.read(chunk)
            values.append(self._forward(batch, len(chunk)))
        return np.concatenate(values)

    def validate(self, positions: Positions) -> dict[str, float]:
        """The loss, and the mean error in discs: over all positions, and by their empties."""
        if not len(positions):
            return {}
        errors = np.abs(self.predict(positions.boards) - positions.values)
        scalars = {"loss/validation": huber_loss(errors), "error/all": float(errors.mean())}
        span = _EMPTIES_PER_REPORTED_PHASE
        phases = (count_empties(positions.boards) - 1) // span
        for phase in np.unique(phases):
            name = f"error/empties_{span * phase + 1:02}-{span * phase + span}"
            scalars[name] = float(errors[phases == phase].mean())
        return scalars


def huber_loss(errors: Array) -> float:
    sizes = np.abs(errors)
    bounded = np.minimum(sizes, HUBER_DISCS)
    return float((bounded * (sizes - bounded / 2)).mean())
