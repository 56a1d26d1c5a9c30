"""The steps of `othello_imitation`, with their checkpoints and the closing measurement."""

import math
import sys
import time
import zlib
from typing import Any, NamedTuple

import numpy as np
import torch

from plyground.agents.othello.archive import Games, Turns
from plyground.agents.othello.archive.games import games_from_moves
from plyground.agents.othello.archive.options import split_by_years
from plyground.agents.othello.archive.replay import MOST_MOVES, outcomes
from plyground.agents.othello.imitation.engine_games import OPENING_PLIES, play_engine_games
from plyground.agents.othello.imitation.examples import Examples
from plyground.agents.othello.imitation.learner import ImitationLearner, is_unseen, measure
from plyground.agents.othello.imitation.predictor import load_predictor, make_predictor
from plyground.agents.othello.imitation.weights import save_model
from plyground.envs.compiled.streams import derive_seed
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat
from plyground.train.imitation.options import Options
from plyground.train.run import CHECKPOINT_FILE, Run

CHECKPOINT = TensorFormat("othello_imitation checkpoint", 1)
ENGINE_MOVES = "engine_moves"

_ONE_GAME_IN = 32


class Splits(NamedTuple):
    """Moves before `first_ply` were random, and are neither learnt nor measured."""

    training: Games
    validation: Games
    test: Games
    first_ply: int

    def turns(self, games: Games) -> Turns:
        turns = games.turns()
        return turns[turns.plies >= self.first_ply]

    def fingerprint(self) -> list[int]:
        return [zlib.crc32(games.moves.tobytes()) for games in self[:3]]


def make_splits(options: Options) -> Splits:
    if options.games is None:
        print(
            f"No --games: this run imitates our own engine ({options.engine}), not masters. "
            "`plyground download wthor` fetches master games.",
            file=sys.stderr,
        )
        games = _stored_games(options) or play_engine_games(
            options.engine, options.engine_games, options.seed
        )
        test = None
    else:
        games, test = options.read_archive()
    validation = None
    if options.validation_years is not None:
        games, validation = split_by_years(games, "--validation-years", options.validation_years)
    if not test:
        games, test = _set_aside(games)
    if not validation:
        games, validation = _set_aside(games)
    return Splits(games, validation, test, OPENING_PLIES if options.games is None else 0)


def _stored_games(options: Options) -> Games | None:
    """An engine on a clock, or with newer weights, would not play a run's games again."""
    if not (options.resume and options.run_dir and (options.run_dir / CHECKPOINT_FILE).exists()):
        return None
    path = options.run_dir / CHECKPOINT_FILE
    tensors, _ = CHECKPOINT.load(path)
    if ENGINE_MOVES not in tensors:
        return None
    moves = CHECKPOINT.check_tensor(path, tensors, ENGINE_MOVES, np.uint8, (-1, MOST_MOVES))
    games = games_from_moves(moves)
    if (outcomes(moves)[0] != games.lengths).any():
        raise PlygroundError(f"{path} is damaged: one of its games has an illegal move")
    return games


def _set_aside(games: Games) -> tuple[Games, Games]:
    """By a hash of the moves, so that every seed has the same split and copies stay together."""
    hashes = np.array([zlib.crc32(moves.tobytes()) for moves in games.moves])
    distinct = np.unique(hashes)
    if len(distinct) < 2:
        raise PlygroundError("training, validation and test need at least 3 different games")
    chosen = hashes <= distinct[len(distinct) // _ONE_GAME_IN]
    return games[~chosen], games[chosen]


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
