"""Learn to predict the moves of Othello's masters: `python -m train.othello_imitation`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from plyground.agents.othello.archive import Games
from plyground.agents.othello.archive.games import games_from_moves
from plyground.agents.othello.archive.replay import MOST_MOVES, outcomes
from plyground.agents.othello.imitation.accuracy import is_unseen, measure
from plyground.agents.othello.imitation.examples import Examples
from plyground.agents.othello.imitation.predictor import load_predictor, make_predictor
from plyground.agents.othello.imitation.weights import save_model
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.othello.game import Othello
from plyground.support.console import print_table
from plyground.support.errors import PlygroundError
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.train.measures import Measure
from plyground.train.othello_imitation_parts.options import ImitationOptions
from plyground.train.othello_imitation_parts.splits import make_splits
from plyground.train.trainer import CHECKPOINT_FILE, Trainer

# What each seed is derived for.
_MODEL, _BATCHES = range(2)
_WARM_UP_STEPS = 20
# Shares of the run, at its end.
_SHARE_OF_DECAY, _SHARE_WITH_REPLIES = 0.3, 0.15
_MOST_CURVE_POSITIONS = 20_000


class Imitation(Trainer):
    Options = ImitationOptions
    options: ImitationOptions
    state = ("learner.model", "learner.optimiser", "curve", "engine_moves")
    measure_every = checkpoint_every = 1
    earlier_format = TensorFormat("othello_imitation checkpoint", 1)

    def __init__(self, options: ImitationOptions) -> None:

        from plyground.agents.othello.imitation.learner import ImitationLearner

        super().__init__(options)
        self.game = Othello()
        self.splits = splits = make_splits(options, self._stored_games())
        self.engine_moves = None if options.games else np.vstack([g.moves for g in splits[:3]])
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

    def _stored_games(self) -> Games | None:
        """An engine on a clock, or with newer weights, would not play a run's games again."""
        from plyground.train.checkpoint import FORMAT, read_checkpoint

        path = self.folder / CHECKPOINT_FILE
        if self.options.games or not (self.options.resume and path.exists()):
            return None
        tensors, _ = read_checkpoint(path, self.earlier_format)
        if "engine_moves" not in tensors:
            return None
        moves = FORMAT.check_tensor(path, tensors, "engine_moves", np.uint8, (-1, MOST_MOVES))
        games = games_from_moves(moves)
        if (outcomes(moves)[0] != games.lengths).any():
            raise PlygroundError(f"{path} is damaged: one of its games has an illegal move")
        return games

    def inputs(self) -> dict[str, str | None]:
        """An engine's games are in the checkpoint."""
        data = str(self.splits.fingerprint()) if self.options.games else ""
        return super().inputs() | {"the data of --games": data}

    def stride(self) -> int:
        every = self.options.checkpoint_every
        return min(every - self.step % every, self.steps - self.step)

    def train(self) -> dict[str, float]:
        import torch

        options, losses = self.options, []
        seed = derive_seed(options.seed, _BATCHES)
        batches = self.examples.batches(options.batch_size, seed, self.step)
        # Adam's averages for rare rows decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        try:
            for step, batch in zip(
                range(self.step, self.step + self.stride()), batches, strict=False
            ):
                left = 1 - step / self.steps
                pace = min((step + 1) / _WARM_UP_STEPS, 1, left / _SHARE_OF_DECAY)
                rate, reads_replies = options.learning_rate * pace, left <= _SHARE_WITH_REPLIES
                losses.append(self.learner.step(batch, rate, reads_replies=reads_replies))
                if not math.isfinite(losses[-1]):
                    break
                self.show_progress(len(losses))
        finally:
            torch.set_flush_denormal(False)
        self._loss = float(np.mean(losses))
        return {"loss/training": self._loss}

    def measure(self, closing: bool) -> dict[str, Any]:
        splits, seen = self.splits, self.examples.seen
        if closing:
            predictor = load_predictor(self.folder / MODEL_FILE)
            held_out = {"validation": splits.validation, "test": splits.test}
            self._found = {
                k: measure(predictor, splits.turns(g), seen) for k, g in held_out.items()
            }
            tested = self._found["test"].items()
            return {f"test_top1/{kind}": _top1(each["overall"]) for kind, each in tested if each}
        predictor = make_predictor(self.learner.model.weights(self.examples.style))
        overall = measure(predictor, self._watched, seen)["unseen"].get("overall")
        scalars = {f"{key}/unseen": overall[key] for key in ("top1", "top3", "loss") if overall}
        point: dict[str, float] = {
            "step": self.step,
            "positions": self.step * self.options.batch_size,
        }
        point |= {"cpu_seconds": self.cpu_seconds, "loss/training": self._loss}
        self.curve.append(point | scalars)
        return scalars

    def publish(self) -> None:
        weights = self.learner.model.weights(self.examples.style)
        save_model(self.folder / MODEL_FILE, weights, step=self.step)

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> dict[str, Any]:
        from plyground.train.checkpoint import fill_by_name

        if header.get("games") != self.splits.fingerprint():
            raise PlygroundError("the data of --games changed since it began")
        fill_by_name(self.learner.model, self.learner.optimiser, tensors)
        self.curve = header["curve"]
        return {**self.curve[-1], "seconds": self.curve[-1]["cpu_seconds"]}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        parts = zip(("training", "validation", "test"), self.splits[:3], strict=True)
        return {
            "teacher": "engine" if self.options.games is None else "games",
            "games": {name: len(games) for name, games in parts},
            "skipped": self.splits.training.skipped,
            "curve": self.curve,
            **self._found,
        }

    def report(self, measures: Mapping[str, Measure], result: Mapping[str, Any]) -> None:
        options = self.options
        teacher = options.games or f"our own engine ({options.engine}), not of masters"
        tested = f"of {options.test_years}" if options.test_years else "set aside"
        print(f"Learnt from {result['games']['training']:,} games of {teacher}.")
        print(f"Moves predicted in the {result['games']['test']:,} games {tested}:\n")
        test = result["test"]
        rows = [
            (name.replace("_", " "), *_cells(summary), *_cells(test["unseen"].get(name)))
            for name, summary in test["all"].items()
        ]
        print_table(("", "positions", "top 1", "top 3", "unseen", "top 1", "top 3"), rows)
        print("\nUnseen positions are those of which training had no symmetry.")

    def suggestions(self) -> list[list[str]]:
        agent = format_spec("imitation", {"path": self.folder / MODEL_FILE})
        return [["match", "othello", agent, "alphabeta:depth=4,eval=classic"]]


def _top1(summary: Mapping[str, Any]) -> Measure:
    top1, margin = summary["top1"], summary["margin"]
    return Measure(top1, (top1 - margin, top1 + margin), summary["positions"])


def _cells(summary: Mapping[str, float] | None) -> tuple[str, str, str]:
    if summary is None:
        return "0", "", ""
    top1 = f"{summary['top1']:.1%} ±{100 * summary['margin']:.1f}"
    return f"{summary['positions']:,}", top1, f"{summary['top3']:.1%}"


main = Imitation.main

if __name__ == "__main__":
    main()
