"""Train Othello's pattern network from nothing, by self-play: `python -m train.othello_nn`."""

import functools
import math
import sys
import time
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np

from plyground.agents.othello.nn.evaluator import compile_network
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.othello.nn.weights import FORMAT as WEIGHTS
from plyground.agents.othello.nn.weights import save_weights
from plyground.agents.othello.training.learner import Learner
from plyground.agents.othello.training.model import make_model, version_1_weights
from plyground.agents.othello.training.positions import (
    Positions,
    blank_positions,
    join,
    load_positions,
)
from plyground.agents.othello.training.self_play import play_games
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.othello.game import Othello
from plyground.support.console import print_table
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.spec import format_spec
from plyground.support.task_pool import Workers
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.support.threads import Stop, core_count
from plyground.train.measures import Measure
from plyground.train.othello_nn_parts.baselines import BASELINES, play_baseline
from plyground.train.othello_nn_parts.options import OthelloOptions
from plyground.train.othello_nn_parts.precompile import matches_compiled_aside
from plyground.train.othello_nn_parts.replay import (
    NO_MASTERS,
    POSITION_FILES,
    Masters,
    Replay,
    make_masters,
)
from plyground.train.trainer import CHECKPOINT_FILE, Trainer

# What each seed is derived for.
_MODEL, _SELF_PLAY, _BATCHES, _STARTS = 0, 1, 2, 5
_GAMES_PER_TASK = 64
_TEST_DEPTHS = {0: "masters/test_error", 4: "masters/test_error_depth4"}
_WARM_UP_STEPS = 30
_CHECKPOINTS, _LONGEST_GAP = 10, 8
_GRHINO = Path("/usr/games/gtp-rhino")


class OthelloNetwork(Trainer):
    """Generation n plays with the weights from generation n - 1, while those are fitted further.

    So the cores that fitting cannot use, or a cluster, need not wait for it. The result is the same
    for any number of workers.
    """

    Options = OthelloOptions
    options: OthelloOptions
    outputs = (f"positions/{POSITION_FILES}",)
    unit = "generation"
    earlier_format = TensorFormat("othello_nn checkpoint", 2)

    def __init__(self, options: OthelloOptions) -> None:
        self._uses_torch = options.device != "cpu"
        super().__init__(options)
        self.game, self.steps, self.measure_every = (
            Othello(),
            options.generations,
            options.match_every,
        )
        usual_gap = min(math.ceil(self.steps / _CHECKPOINTS), _LONGEST_GAP)
        self.checkpoint_every = options.checkpoint_every or usual_gap
        workers = options.workers or core_count()
        self.learner = _make_learner(options, workers)
        self.model, self.positions = self.learner.model, 0
        self.scalars: dict[str, float] = {}
        self.state = (*(f"model.{name}" for name in vars(self.model)), "positions", "scalars")
        # A run that has a checkpoint no longer needs its first weights.
        if not (options.resume and (self.folder / CHECKPOINT_FILE).exists()):
            self._start_from_init()
        self.masters = _masters(options)
        outside = join([_saved_positions(options), self.masters.solved])
        self.replay = Replay(self.folder / "positions", options.window, outside)
        self._data = [zlib.crc32(each.tobytes()) for each in (outside.boards, self.masters.starts)]
        rest = outside.values, outside.held_out, self.masters.test.boards
        self._checksums = self._data + [zlib.crc32(each.tobytes()) for each in rest]

        self._cluster = self.exits.enter_context(Workers(ray=options.ray)) if options.ray else None
        if workers > 1:
            self.exits.enter_context(matches_compiled_aside())
        self._pool, self._stop = ThreadPoolExecutor(workers), Stop()
        # The pool writes no files, so Ctrl-C need not wait for numba.
        self.exits.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        self.exits.callback(self._stop.set)

    def _start_from_init(self) -> None:
        options = self.options
        if initial := options.initial_weights():
            if (width := initial.table.shape[1]) > options.width:
                raise PlygroundError(
                    f"--init {options.init} has width {width}, "
                    f"and cannot start a --width {options.width}"
                )
            self.model.start_from(initial)

    def inputs(self) -> dict[str, str | None]:
        return super().inputs() | {"the data of --games or --positions": str(self._checksums)}

    def _network(self) -> PatternNetwork:
        return compile_network(self.model.weights())

    def train(self) -> dict[str, float]:
        options, generation, started = self.options, self.step + 1, time.perf_counter()
        network = self._network()
        fitting = self._pool.submit(self._stop.run, self._fit, generation)
        # Fitting's threads wait for each other at every step, so their cores are kept free.
        for _ in range(self.learner.threads - 1):
            self._pool.submit(wait, [fitting])
        # Nothing would learn from the last generation's games.
        games = range(options.self_play_games if generation < options.generations else 0)
        settings = options.self_play_settings(generation)
        seed = derive_seed(options.seed, _SELF_PLAY, generation)
        rng = np.random.default_rng(derive_seed(options.seed, _STARTS, generation))
        starts = self.masters.draw_starts(round(options.master_starts * len(games)), rng)
        play = functools.partial(play_games, network, settings, seed, starts)
        tasks = [games[first:][:_GAMES_PER_TASK] for first in games[::_GAMES_PER_TASK]]
        playing = (
            self._pool.map(functools.partial(self._stop.run, play), tasks)
            if self._cluster is None
            else list(self._cluster.map(lambda: play, tasks))
        )
        scalars = fitting.result()
        played = join(list(playing))
        self.replay.add(generation, played)
        if len(played):
            scalars["speed/positions_per_second"] = len(played) / (time.perf_counter() - started)
        self.positions, self.scalars = self.positions + len(played), scalars
        return scalars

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
            raise FloatingPointError("the validation loss is not finite")
        return {"loss/training": loss, "speed/fitted_per_second": speed} | validation

    def _learning_rates(self, generation: int) -> list[float]:
        options = self.options
        steps = np.arange(options.steps)
        done = (generation - 1 + steps / options.steps) / options.generations
        rates = options.learning_rate * (1 - done)
        if not self.model.own_squares.any():
            rates *= np.minimum((steps + 1) / _WARM_UP_STEPS, 1)
        return [float(rate) for rate in rates]

    def measure(self, closing: bool) -> dict[str, Measure]:
        network, games = self._network(), self.options.match_games
        games *= self.closing_factor if closing else 1
        play: Any = functools.partial(self._pool.submit, self._stop.run, play_baseline, network)
        # The longest match starts first.
        jobs = {each.tag: play(each, games, self.seed) for each in reversed(BASELINES)}
        measures = {f"score/{each.tag}": jobs[each.tag].result() for each in BASELINES}
        for depth, tag in _TEST_DEPTHS.items():
            if len(self.masters.test) and (closing or not depth):
                measures[tag] = self.masters.test_error(network, depth)
        return measures

    def publish(self) -> None:
        path = self.folder / MODEL_FILE
        # A finished run must keep its weights as they are, whichever version they have.
        if not path.exists() or WEIGHTS.load(path)[1].get("generation") != self.step:
            save_weights(path, self.model.weights(), generation=self.step)
        if not self.options.save_positions:
            self.replay.remove_files(self.step - (self.options.window if self.done < 1 else 0))

    def restore(self) -> None:
        super().restore()
        if self.done < 1:
            self.replay.reload(self.step)

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> dict[str, Any]:
        if header.get("data", self._data) != self._data:
            raise PlygroundError("the data of --games or --positions changed since it began")
        if header["version"] == 1:
            self.model.start_from(version_1_weights(tensors))
        else:
            for name, array in vars(self.model).items():
                array[:] = tensors[name].reshape(array.shape)
        tally = header["tally"]
        self.positions, self.scalars = tally.get("positions", 0), tally.get("scalars", {})
        return {**tally, "step": tally["generation"]}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        matches, tests = [], []
        for each in BASELINES:
            score, interval, games, *_ = measures[f"score/{each.tag}"]
            matches.append(each._asdict() | {"games": games, "score": score, "interval": interval})
        for depth, tag in _TEST_DEPTHS.items() if len(self.masters.test) else ():
            error, interval, count, *_ = measures[tag]
            tests.append({"depth": depth, "positions": count, "error": error, "interval": interval})
        counts = {"generation": self.step, "positions": self.positions, "scalars": self.scalars}
        return counts | {"matches": matches, "test_years": tests}

    def report(self, measures: Mapping[str, Measure], result: Mapping[str, Any]) -> None:
        super().report(measures, result)
        errors = {
            tag.removeprefix("error/").removeprefix("empties_"): f"{value:.2f}"
            for tag, value in self.scalars.items()
            if tag.startswith("error/")
        }
        print()
        print_table(("empty squares", *errors), [("validation error, discs", *errors.values())])

    def suggestions(self) -> list[list[str]]:
        options = {"depth": 4, "exact": 8, "eval": "nn", "weights": self.folder}
        agent = format_spec("alphabeta", options)
        return [
            ["play", "othello", "--opponent", agent],
            ["serve", "--runs", str(self.folder)],
            ["rate", "othello", agent],
            ["match", "othello", agent, "alphabeta:depth=6,eval=classic"],
            *[["match", "othello", agent, f"gtp:command={_GRHINO} -b 0 -l 3"]] * _GRHINO.exists(),
        ]


def _make_learner(options: OthelloOptions, workers: int) -> Learner:
    model = make_model(options.width, derive_seed(options.seed, _MODEL))
    if options.device == "cpu":
        return Learner(model, options.batch_size, options.weight_decay, workers)
    from plyground.agents.othello.training.torch_learner import TorchLearner

    # These threads only read boards, so most cores are left to self-play.
    readers = math.ceil(workers / 4)
    return TorchLearner(model, options.batch_size, options.weight_decay, readers, options.device)


def _masters(options: OthelloOptions) -> Masters:
    if options.games is None:
        return NO_MASTERS
    masters = make_masters(*options.read_archive())
    lack = "have no theoretical scores, which only WTHOR files give"
    if options.test_years and not len(masters.test):
        raise PlygroundError(f"the games of --test-years {lack}; leave years out with --years")
    if not len(masters.solved):
        if not (len(masters.starts) and options.master_starts and options.self_play_games):
            raise PlygroundError(f"the games {lack}, and no self-play would start from them")
        print(f"The games {lack}, so they serve only to start self-play from.", file=sys.stderr)
    if options.test_years and (options.init or options.positions):
        print(
            "The test is fair only if --init and --positions never learnt from --test-years.",
            file=sys.stderr,
        )
    return masters


def _saved_positions(options: OthelloOptions) -> Positions:
    if not options.positions:
        return blank_positions(0)
    saved = load_positions(user_path(options.positions))
    if saved.held_out.all():
        raise PlygroundError(f"{options.positions} holds no positions to train on")
    return saved


main = OthelloNetwork.main

if __name__ == "__main__":
    main()
