"""`Trainer`: the one loop on which every trainer stands, ours and the user's."""

import contextlib
import math
import random
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numba.core import event

from plyground.agents.agent import Agent
from plyground.agents.fingerprint import of_code, of_game
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.command import command, friendly_exits, join_words
from plyground.support.console import Progress, format_duration
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.train.measures import Measure, as_float, as_scalars, measure_agent, print_measures
from plyground.train.options import TrainerOptions, read_options
from plyground.train.run import CURVES_FILE, EVENT_FILES, RESULT_FILE, Run, open_run

CHECKPOINT_FILE = "checkpoint.safetensors"
WEIGHTS = TensorFormat("trainer weights", 1)
# The checkpoint goes before the files that it depends on.
_OUTPUTS = (CHECKPOINT_FILE, MODEL_FILE, CURVES_FILE, f"events/{EVENT_FILES}")
_TALLY = ("step", "seconds", "cpu_seconds", "truncated")
# What the loop's seeds are derived for. Lower numbers are left to the trainers.
_START, _ROUND, _CURVES, _CLOSING = range(1000, 1004)
_MEASUREMENTS, _SECONDS_BETWEEN_CHECKPOINTS = 10, 30


class _Stopwatch(event.Listener):
    """Seconds by the clock and of CPU. It stops while any thread compiles or loads a kernel."""

    def __init__(self) -> None:
        self._lock, self._compiling = threading.Lock(), 0
        self._counted, self._since = np.zeros(2), self._now()

    @staticmethod
    def _now() -> Array:
        return np.array([time.perf_counter(), time.process_time()])

    def read(self, more_compiling: int = 0) -> list[float]:
        with self._lock:
            before, self._since = self._since, self._now()
            self._counted += 0 if self._compiling else self._since - before
            self._compiling = max(self._compiling + more_compiling, 0)
            return [*map(float, self._counted)]

    def on_start(self, started: object) -> None:
        self.read(1)

    def on_end(self, ended: object) -> None:
        self.read(-1)


class Trainer:
    """A subclass sets `steps` and `state`, and defines `train` and `agent`. See docs/training.md.

    Making one writes nothing, so its `__init__` is the place to refuse bad input.

    Attributes:
        state: The names of the attributes that a checkpoint keeps.
        outputs: Patterns for any further files that it writes in its folder, for `--overwrite`.
        steps: How many the run takes, unless `--minutes` decides.
        step: How many it has taken.
        seed: A new one for each call of `train` or `measure`. The global generators get it too.
        seconds: Spent in `train` so far, apart from compiling.
        truncated: How many of its training games were cut off.
        measure_every: Steps between measurements. By default there are ten.
        checkpoint_every: Steps between checkpoints. By default each measurement has one, and so
            does every half minute.
        exits: Contexts that are entered here end with the run.
    """

    Options: ClassVar[Any] = TrainerOptions
    state: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    unit = "step"
    steps: int
    game: Game
    measure_every: int | None = None
    checkpoint_every: int | None = None
    # The closing matches have this many times the games of a point on a curve.
    closing_factor = 4
    # The format of checkpoint that `upgrade` reads.
    earlier_format: ClassVar[TensorFormat | None] = None
    # Importing torch takes a third of a short run.
    _uses_torch = True

    def __init__(self, options: Any) -> None:
        if self._uses_torch:
            import torch

            # torch's sums differ with its number of threads, and so would the weights.
            torch.set_num_threads(1)
        self.options, self.folder = options, Path(options.run_dir)
        self.step = self.truncated = 0
        self.seconds = self.cpu_seconds = 0.0
        self.exits = contextlib.ExitStack()
        self._minutes = getattr(options, "minutes", None)
        self._note = ""
        if isinstance(options, TrainerOptions):
            self.game = make_game(options.game)
        self._reseed(_START)

    # What a subclass says.

    def train(self) -> Mapping[str, Any]:
        """Take the next `stride()` steps. Returns figures for the curves, by tag."""
        raise NotImplementedError

    def stride(self) -> int:
        return 1

    def agent(self) -> Agent | None:
        """An agent that plays as the trainer has learnt so far, for `measure`."""
        return None

    def measure(self, closing: bool) -> Mapping[str, Any]:
        """Figures for the network as it is now: for the curves, or for the closing table.

        Each is a number, or a tuple of the number, its 95% interval and its number of samples.
        """
        games = self.options.match_games * (self.closing_factor if closing else 1)
        if not games or (agent := self.agent()) is None:
            return {}
        return measure_agent(self.game, agent, games, self.seed, details=not closing)

    def publish(self) -> None:
        """Write what the run is for, after each checkpoint. By default, the first of `state`."""
        from plyground.train.checkpoint import pack_state

        tensors, _ = pack_state(self, self.state[:1])
        weights = {key.removeprefix(f"{self.state[0]}/"): each for key, each in tensors.items()}
        WEIGHTS.save(self.folder / MODEL_FILE, weights, game=str(self.game.identity))

    def inputs(self) -> dict[str, str | None]:
        """A fingerprint of each thing that it learns from. `--resume` refuses a changed one."""
        return {"the game": (source := of_game(self.game)) and f"{self.game.identity} {source}"}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        """Further fields for `result.json`."""
        return {}

    def report(self, measures: Mapping[str, Measure], result: Mapping[str, Any]) -> None:
        print_measures(measures)

    def suggestions(self) -> list[list[str]]:
        """The words of the `plyground` commands to try next."""
        return []

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> Mapping[str, Any]:
        """Take in a checkpoint of `earlier_format`. Returns its step and its seconds, by name."""
        raise NotImplementedError

    # The loop.

    @classmethod
    def main(cls, arguments: Sequence[str] | None = None) -> dict[str, Any]:
        """Train with these flags, and return the result. Without any, run as a command."""
        is_command = arguments is None
        with friendly_exits(owns_process=True) if is_command else contextlib.nullcontext():
            trainer = cls(read_options(cls.Options, arguments, cls.name()))
            with trainer.exits:
                return trainer._run()

    @classmethod
    def name(cls) -> str:
        """Ours are named after their files. A user's has a dot, so the two are never confused."""
        source = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or cls.__module__)
        is_ours = source.resolve().parent == Path(__file__).resolve().parent
        return source.stem if is_ours else f"{source.stem}.{cls.__name__}"

    @property
    def done(self) -> float:
        """The share of the run that has passed, from 0 to 1."""
        if self._minutes is None:
            return self.step / self.steps
        return float(min(self.seconds / (60 * self._minutes), 1))

    def show_progress(self, steps: int) -> None:
        """For a long `train`: it has taken this many steps since it was called."""
        if self._minutes is None:
            self._progress.update(1000 * (self.step + steps) / self.steps, self._note)

    def _check_subclass(self) -> None:
        from plyground.train.checkpoint import pack_state

        owner, names = type(self).__name__, self.state
        if type(self).train is Trainer.train:
            raise PlygroundError(f"{owner}.train is not defined")
        check_integer(f"{owner}.steps", getattr(self, "steps", None), 1)
        if not isinstance(self.step, int):
            raise PlygroundError(f"{owner}.step is the loop's count: give yours another name")
        if not (isinstance(names, tuple | list) and {*map(type, names)} == {str}):
            raise PlygroundError(f"{owner}.state must be a tuple of the attributes to checkpoint")
        if isinstance(self.outputs, str):
            # Each of its letters would be a pattern, and `*` takes every file.
            raise PlygroundError(f"{owner}.outputs must be a tuple, as in ({self.outputs!r},)")
        try:
            pack_state(self, names)
        except AttributeError as error:
            raise PlygroundError(f"{owner}.state names what is not there: {error}") from None

    def _run(self) -> dict[str, Any]:
        self._check_subclass()
        # So that no run mixes two losses, or two networks of one name.
        network = str(getattr(self.options, "network", "")).partition(":")[0]
        code = of_code(self if "." in self.name() else None, [network])
        inputs, outputs = self.inputs() | {"your code": code}, (*_OUTPUTS, *self.outputs)
        with open_run(self.options, self.name(), outputs, inputs, self._program()) as run:
            if self.options.resume:
                self._resume()
                run.write_options(self.options, inputs)
            print(f"Training in {self.folder}.", file=sys.stderr)
            try:
                with run.curves_from(self.step):
                    self._loop(run)
            except FloatingPointError as error:
                kept = f"the last good checkpoint stays in {self.folder}; "
                raise PlygroundError(
                    f"training diverged at {self.unit} {self._target}: {error}; "
                    f"{kept if (self.folder / CHECKPOINT_FILE).exists() else ''}"
                    "try a lower learning rate"
                ) from None
            measures = self._measure(closing=True)
            result = {name: getattr(self, name) for name in _TALLY} | self.results(measures)
            result["measures"] = {tag: each.stored() for tag, each in measures.items()}
            run.write_result(result)
        self._print_report(run, measures, result)
        return result

    def _loop(self, run: Run) -> None:
        from plyground.train.checkpoint import FORMAT, is_finite, pack_state

        saved = time.monotonic()
        with Progress("training", 1000, 1000 * self.done, warm_up=1) as self._progress:
            while self.done < 1:
                before = self.step, self.done
                scalars = self._take_steps()
                is_measured = self._is_due(self.measure_every, *before)
                is_saved = is_measured or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS
                if self.checkpoint_every:
                    is_saved = self._is_due(self.checkpoint_every, *before)
                if (is_measured or is_saved) and not is_finite(self, self.state):
                    raise FloatingPointError("the weights are not finite")
                if is_measured and (measures := self._measure(closing=False)):
                    scalars |= as_scalars(measures)
                    self._note = "{} {}".format(*next(iter(measures.items())))
                finite = {tag: value for tag, value in scalars.items() if math.isfinite(value)}
                run.log(self.step, self.seconds, finite)
                if is_saved:
                    tensors, state = pack_state(self, self.state)
                    tally = {name: getattr(self, name) for name in _TALLY}
                    FORMAT.save(self.folder / CHECKPOINT_FILE, tensors, tally=tally, state=state)
                    self.publish()
                    saved = time.monotonic()
                note = f"{self.unit} {self.step:,}{', ' * bool(self._note)}{self._note}"
                self._progress.update(1000 * self.done, note)

    def _take_steps(self) -> dict[str, float]:
        self._reseed(_ROUND, self.step)
        self._target = self.step + self.stride()
        with event.install_listener("numba:compiler_lock", watch := _Stopwatch()):
            scalars = {tag: as_float(each) for tag, each in (self.train() or {}).items()}
        for tag, value in scalars.items():
            if "loss" in tag and not math.isfinite(value):
                raise FloatingPointError(f"{tag} is not finite")
        self.step, self.truncated = self._target, int(self.truncated)
        seconds, cpu_seconds = watch.read()
        self.seconds, self.cpu_seconds = self.seconds + seconds, self.cpu_seconds + cpu_seconds
        return scalars

    def _is_due(self, every: int | None, step_before: int, done_before: float) -> bool:
        if self.done >= 1:
            return True
        if every is None:
            return int(_MEASUREMENTS * self.done) > int(_MEASUREMENTS * done_before)
        return self.step // every > step_before // every

    def _measure(self, closing: bool) -> dict[str, Measure]:
        """A curve's points share one seed, so it moves only when the network does."""
        self._reseed(_CLOSING if closing else _CURVES)
        return {tag: Measure.of(each) for tag, each in self.measure(closing).items()}

    def _reseed(self, *purpose: int) -> None:
        """So that no generator's state need be stored, and measuring changes no training."""
        self.seed = derive_seed(self.options.seed, *purpose)
        random.seed(self.seed)
        np.random.seed(self.seed % (1 << 32))
        if self._uses_torch:
            import torch

            torch.manual_seed(self.seed)

    def _resume(self) -> None:
        if (self.folder / CHECKPOINT_FILE).exists():
            self.restore()
            if self.done >= 1:
                # A kill can come between a checkpoint and what is made from it.
                self.publish()
        elif any((self.folder / name).exists() for name in (MODEL_FILE, RESULT_FILE)):
            raise PlygroundError(f"there is nothing to resume: {self.folder} has no checkpoint")
        else:
            print("It stopped before its first checkpoint, so it starts again.", file=sys.stderr)

    def restore(self) -> None:
        from plyground.train import checkpoint

        path = self.folder / CHECKPOINT_FILE
        tensors, header = checkpoint.read_checkpoint(path, self.earlier_format)
        try:
            if header["format"] == checkpoint.FORMAT.name:
                tally, state = header["tally"], checkpoint.unpack_state(header["state"], tensors)
                if state.keys() != set(self.state):
                    raise ValueError(f"it holds {', '.join(state)}")
                for name in self.state:
                    checkpoint.set_state(self, name, state[name])
            else:
                tally = self.upgrade(tensors, header)
            for name in _TALLY:
                check = check_integer if name in ("step", "truncated") else check_number
                setattr(self, name, check(name, tally.get(name, 0), 0))
        except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            cause = " ".join(f"{'it lacks ' * isinstance(error, KeyError)}{error}".split())
            raise PlygroundError(f"{path} does not fit this run: {cause[:300]}") from None

    def _program(self) -> list[str]:
        """How a user's trainer is started again."""
        kind = type(self)
        if "." not in self.name():
            return []
        if kind.__module__ != "__main__":
            return [*command(), "train", f"{kind.__module__}.{kind.__qualname__}"]
        spec = sys.modules["__main__"].__spec__
        return [*command("python"), *(["-m", spec.name] if spec else sys.argv[:1])]

    def _print_report(
        self, run: Run, measures: Mapping[str, Measure], result: Mapping[str, Any]
    ) -> None:
        took = f"{format_duration(self.seconds)} ({format_duration(self.cpu_seconds)} of CPU)"
        print(f"{self.step:,} {self.unit}s in {took} of training.")
        if self.truncated:
            print(f"{self.truncated:,} training games were truncated.")
        if measures:
            print()
            self.report(measures, result)
        print(f"\nThe run is in {self.folder}. Next:\n  {run.tensorboard_command}")
        for words in self.suggestions():
            print(f"  {join_words([*command(), *words])}")
