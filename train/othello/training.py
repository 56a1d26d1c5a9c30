"""The generations of `othello_nn`: fitting and self-play, and their checkpoints."""

import functools
import math
import sys
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from plyground.agents.othello.nn.evaluator import compile_network
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.nn.weights import FORMAT as WEIGHTS
from plyground.agents.othello.nn.weights import Weights, save_weights
from plyground.agents.othello.training.learner import DivergedError, Learner
from plyground.agents.othello.training.model import make_model, version_1_shapes, version_1_weights
from plyground.agents.othello.training.positions import Positions, join
from plyground.agents.othello.training.self_play import play_games
from plyground.envs.compiled.streams import derive_seed
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.task_pool import Workers
from plyground.support.tensor_files import TensorFormat
from plyground.support.threads import Stop
from plyground.train.othello.baselines import BASELINES, play_baseline
from plyground.train.othello.options import Options
from plyground.train.othello.replay import Masters, Replay
from plyground.train.run import Run

CHECKPOINT = TensorFormat("othello_nn checkpoint", 2)

# What each seed is derived for.
_MODEL, _SELF_PLAY, _BATCHES, _MATCHES, _CLOSING_MATCHES, _STARTS = range(6)
_GAMES_PER_TASK = 64
_TEST_DEPTHS = (0, 4)
_WARM_UP_STEPS = 30
_CHECKPOINTS, _LONGEST_GAP = 10, 8


@dataclass
class Tally:
    """What the run has done so far."""

    generation: int = 0
    positions: int = 0
    seconds: float = 0.0
    scalars: dict[str, float] = field(default_factory=dict)


class Training:
    """Generation n plays with the weights from generation n - 1, while those are fitted further.

    So the cores that fitting cannot use, or a cluster, need not wait for it. The result is the same
    for any number of workers.
    """

    def __init__(
        self,
        options: Options,
        run: Run,
        outside: Positions,
        masters: Masters,
        initial: Weights | None,
        workers: int,
        cluster: Workers | None = None,
    ) -> None:
        self.options, self.run = options, run
        self.learner = _make_learner(options, workers)
        if initial is not None:
            self.learner.model.start_from(initial)
        self.masters = masters
        self.replay = Replay(run.folder / "positions", options.window, outside)
        self.tally = Tally()
        self._data = [zlib.crc32(each.tobytes()) for each in (outside.boards, masters.starts)]
        self._pool = ThreadPoolExecutor(workers)
        self._cluster = cluster
        self._stopping = Stop()

    def train(self) -> dict[str, Any]:
        """Run the remaining generations and the closing matches. Returns the result."""
        options = self.options
        if self.run.checkpoint_path.exists():
            self._restore()
        self.run.events(first_step=self.tally.generation + 1)
        try:
            self._run_generations()
            self._publish()
            seed = derive_seed(options.seed, _CLOSING_MATCHES)
            network = compile_network(self.learner.model.weights())
            matches = self._start_matches(network, 4 * options.match_games, seed)
            depths = _TEST_DEPTHS if len(self.masters.test) else ()
            tests = [self.masters.test_error(network, depth) for depth in depths]
            played = [each.result() for each in matches]
            return asdict(self.tally) | {"matches": played, "test_years": tests}
        except DivergedError as error:
            kept = f"the last good checkpoint stays in {self.run.folder}; "
            raise PlygroundError(
                f"{error} in generation {self.tally.generation + 1}, so the run stops; "
                f"{kept if self.run.checkpoint_path.exists() else ''}try a lower --learning-rate"
            ) from None
        finally:
            self._stopping.set()
            # The pool writes no files, so Ctrl-C need not wait for numba.
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _run_generations(self) -> None:
        total = self.options.generations
        every = self.options.checkpoint_every or min(math.ceil(total / _CHECKPOINTS), _LONGEST_GAP)
        with Progress("training", total, self.tally.generation, warm_up=1) as progress:
            while self.tally.generation < total:
                self._run_generation(self.tally.generation + 1)
                self.run.log(self.tally.generation, self.tally.scalars)
                done = self.tally.generation
                if done == total or done % every == 0:
                    self._checkpoint()
                progress.update(self.tally.generation, self._summary())

    def _run_generation(self, generation: int) -> None:
        options, started = self.options, time.perf_counter()
        network = compile_network(self.learner.model.weights())
        fitting = self._pool.submit(self._stopping.run, self._fit, generation)
        # Fitting's threads wait for each other at every step, so their cores are kept free.
        for _ in range(self.learner.threads - 1):
            self._pool.submit(wait, [fitting])
        matches = []
        if generation % options.match_every == 0:
            seed = derive_seed(options.seed, _MATCHES)
            matches = self._start_matches(network, options.match_games, seed)
        # Nothing would learn from the last generation's games.
        games = range(options.self_play_games if generation < options.generations else 0)
        settings = options.self_play_settings(generation)
        seed = derive_seed(options.seed, _SELF_PLAY, generation)
        rng = np.random.default_rng(derive_seed(options.seed, _STARTS, generation))
        starts = self.masters.draw_starts(round(options.master_starts * len(games)), rng)
        play = functools.partial(play_games, network, settings, seed, starts)
        tasks = [games[first:][:_GAMES_PER_TASK] for first in games[::_GAMES_PER_TASK]]
        playing = (
            self._pool.map(functools.partial(self._stopping.run, play), tasks)
            if self._cluster is None
            else list(self._cluster.map(lambda: play, tasks))
        )
        scalars = fitting.result()
        played = join(list(playing))
        scalars |= {f"score/{each.result()['tag']}": each.result()["score"] for each in matches}
        if len(self.masters.test):
            scalars["masters/test_error"] = self.masters.test_error(network, 0)["error"]
        self.replay.add(generation, played)
        seconds = time.perf_counter() - started
        if len(played):
            scalars["speed/positions_per_second"] = len(played) / seconds
        tally = self.tally
        self.tally = Tally(
            generation, tally.positions + len(played), tally.seconds + seconds, scalars
        )

    def _fit(self, generation: int) -> dict[str, float]:
        if not len(self.replay):
            return {}
        options, started = self.options, time.perf_counter()
        seed = derive_seed(options.seed, _BATCHES, generation)
        draw = self.replay.sampler(options.batch_size, seed)
        loss = self.learner.fit(draw, self._learning_rates(generation))
        speed = options.steps * options.batch_size / (time.perf_counter() - started)
        validation = self.learner.validate(self.replay.validation())
        if not all(map(math.isfinite, validation.values())):
            raise DivergedError("the validation loss is not finite")
        return {"loss/training": loss, "speed/fitted_per_second": speed} | validation

    def _learning_rates(self, generation: int) -> list[float]:
        options = self.options
        steps = np.arange(options.steps)
        done = (generation - 1 + steps / options.steps) / options.generations
        rates = options.learning_rate * (1 - done)
        if not self.learner.model.own_squares.any():
            rates *= np.minimum((steps + 1) / _WARM_UP_STEPS, 1)
        return [float(rate) for rate in rates]

    def _start_matches(self, network: PatternNetwork, games: int, seed: int) -> list[Future[Any]]:
        play = functools.partial(self._stopping.run, play_baseline, network)
        return [self._pool.submit(play, each, games, seed) for each in BASELINES]

    def _checkpoint(self) -> None:
        path, tensors = self.run.checkpoint_path, vars(self.learner.model)
        CHECKPOINT.save(path, tensors, tally=asdict(self.tally), data=self._data)
        self._publish()

    def _publish(self) -> None:
        """What follows a checkpoint. A kill can come between the two, so the end repeats it."""
        path, generation = self.run.model_path, self.tally.generation
        # A finished run of an earlier release must keep its weights as they are.
        if not path.exists() or WEIGHTS.load(path)[1].get("generation") != generation:
            save_weights(path, self.learner.model.weights(), generation=generation)
        if not self.options.save_positions:
            finished = self.tally.generation == self.options.generations
            self.replay.remove_files(
                self.tally.generation - (0 if finished else self.options.window)
            )

    def _restore(self) -> None:
        path = self.run.checkpoint_path
        tensors, header = CHECKPOINT.load(path)
        model = self.learner.model
        if header["version"] == 1:
            for name, shape in version_1_shapes(self.options.width).items():
                CHECKPOINT.check_tensor(path, tensors, name, np.float32, shape)
            model.start_from(version_1_weights(tensors))
        else:
            for name, array in vars(model).items():
                array[:] = CHECKPOINT.check_tensor(path, tensors, name, np.float32, array.shape)
        self.tally = Tally(**header["tally"])
        # No refusal: the database grows, and so do another run's positions.
        if header.get("data", self._data) != self._data:
            print(
                "--games or --positions now hold other data, so the result will differ from "
                "that of an unbroken run.",
                file=sys.stderr,
            )
        if self.tally.generation < self.options.generations:
            self.replay.reload(self.tally.generation)

    def _summary(self) -> str:
        tally = self.tally
        parts = [f"generation {tally.generation}/{self.options.generations}"]
        parts.append(f"{tally.positions:,} positions")
        if "error/all" in tally.scalars:
            parts.append(f"error {tally.scalars['error/all']:.2f} discs")
        return ", ".join(parts)


def _make_learner(options: Options, workers: int) -> Learner:
    model = make_model(options.width, derive_seed(options.seed, _MODEL))
    if options.device == "cpu":
        return Learner(model, options.batch_size, options.weight_decay, workers)
    from plyground.agents.othello.training.torch_learner import TorchLearner

    # These threads only read boards, so most cores are left to self-play.
    readers = math.ceil(workers / 4)
    return TorchLearner(model, options.batch_size, options.weight_decay, readers, options.device)
