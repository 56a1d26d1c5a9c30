"""The steps of `othello_imitation`, with their checkpoints and the closing measurement."""

import math
import time
from typing import Any

import numpy as np
import torch

from plyground.agents.othello.imitation.accuracy import is_unseen, measure
from plyground.agents.othello.imitation.examples import Examples
from plyground.agents.othello.imitation.learner import ImitationLearner
from plyground.agents.othello.imitation.predictor import load_predictor, make_predictor
from plyground.agents.othello.imitation.weights import save_model
from plyground.envs.compiled.streams import derive_seed
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.train.imitation.options import Options
from plyground.train.imitation.splits import CHECKPOINT, ENGINE_MOVES, Splits
from plyground.train.run import Run

# What each seed is derived for.
_MODEL, _BATCHES = range(2)
_WARM_UP_STEPS = 20
# Shares of the run, at its end.
_SHARE_OF_DECAY, _SHARE_WITH_REPLIES = 0.3, 0.15
_MOST_CURVE_POSITIONS = 20_000


class Training:
    """`curve` has a point for each checkpoint, and the last says how far the run has come."""

    def __init__(self, options: Options, run: Run, splits: Splits) -> None:
        torch.set_num_threads(1)
        self.options, self.run, self.splits = options, run, splits
        self.examples = Examples(splits.training, splits.first_ply)
        if not self.examples.epoch_size:
            raise PlygroundError("the games to learn from hold no choice of move")
        steps = math.ceil(options.epochs * self.examples.epoch_size / options.batch_size)
        self.steps = min(steps, options.most_steps)
        self.learner = ImitationLearner(derive_seed(options.seed, _MODEL), options.weight_decay)
        turns = splits.turns(splits.validation)
        unseen = turns[is_unseen(turns, self.examples.seen)]
        self._watched = unseen[:: 1 + len(unseen) // _MOST_CURVE_POSITIONS]
        self.curve: list[dict[str, Any]] = []

    def train(self) -> dict[str, Any]:
        """Take the remaining steps, and measure the stored model. Returns the result."""
        if self.run.checkpoint_path.exists():
            self._restore()
        # Adam's averages for rare rows decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        try:
            self._take_steps(self.curve[-1]["step"] if self.curve else 0)
        finally:
            torch.set_flush_denormal(False)
        # A kill can come between a checkpoint and its model.
        self._publish()
        splits, predictor = self.splits, load_predictor(self.run.model_path)
        held_out = {"validation": splits.validation, "test": splits.test}
        return {
            "teacher": "engine" if self.options.games is None else "games",
            "games": {"training": len(splits.training)}
            | {name: len(games) for name, games in held_out.items()},
            "skipped": splits.training.skipped,
            "curve": self.curve,
            **{
                name: measure(predictor, splits.turns(games), self.examples.seen)
                for name, games in held_out.items()
            },
        }

    def _take_steps(self, done: int) -> None:
        options, losses, started = self.options, [], time.process_time()
        self.run.events(first_step=done + 1)
        seed = derive_seed(options.seed, _BATCHES)
        batches = self.examples.batches(options.batch_size, seed, done)
        with Progress("training", self.steps, done, warm_up=1) as progress:
            for step, batch in zip(range(done + 1, self.steps + 1), batches, strict=False):
                left = 1 - (step - 1) / self.steps
                rate = options.learning_rate * min(step / _WARM_UP_STEPS, 1, left / _SHARE_OF_DECAY)
                reads_replies = left <= _SHARE_WITH_REPLIES
                losses.append(self.learner.step(batch, rate, reads_replies=reads_replies))
                self._check_finite(math.isfinite(losses[-1]), step)
                if step % options.checkpoint_every == 0 or step == self.steps:
                    self._checkpoint(step, float(np.mean(losses)), time.process_time() - started)
                    losses, started = [], time.process_time()
                top1 = self.curve[-1].get("top1/unseen") if self.curve else None
                progress.update(step, "" if top1 is None else f"{top1:.1%} of unseen positions")

    def _checkpoint(self, step: int, loss: float, seconds: float) -> None:
        state = self.learner.state()
        self._check_finite(all(np.isfinite(each).all() for each in state.values()), step)
        predictor = make_predictor(self.learner.model.weights(self.examples.style))
        scalars = {"loss/training": loss}
        if summary := measure(predictor, self._watched, self.examples.seen)["unseen"]:
            scalars |= {
                f"{key}/unseen": summary["overall"][key] for key in ("loss", "top1", "top3")
            }
        self.run.log(step, scalars)
        seconds += self.curve[-1]["cpu_seconds"] if self.curve else 0
        shown = step * self.options.batch_size
        self.curve.append({"step": step, "positions": shown, "cpu_seconds": seconds} | scalars)
        if self.options.games is None:
            state[ENGINE_MOVES] = np.concatenate([games.moves for games in self.splits[:3]])
        CHECKPOINT.save(
            self.run.checkpoint_path, state, curve=self.curve, games=self.splits.fingerprint()
        )
        self._publish()

    def _publish(self) -> None:
        weights = self.learner.model.weights(self.examples.style)
        save_model(self.run.model_path, weights, step=self.curve[-1]["step"])

    def _restore(self) -> None:
        path = self.run.checkpoint_path
        tensors, notes = CHECKPOINT.load(path)
        if notes.get("games") != self.splits.fingerprint():
            raise PlygroundError(
                f"these are not the games that the run in {path.parent} began with"
            )
        for name, view in self.learner.state().items():
            view[...] = CHECKPOINT.check_tensor(path, tensors, name, np.float32, view.shape)
        self.curve = notes["curve"]

    def _check_finite(self, is_finite: bool, step: int) -> None:
        if not is_finite:
            raise PlygroundError(
                f"training diverged at step {step}, so the run stops; any good checkpoint stays in "
                f"{self.run.folder}; try a lower --learning-rate"
            )
