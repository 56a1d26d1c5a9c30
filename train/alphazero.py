"""Learn any two-player game by self-play, as AlphaZero does: `python -m train.alphazero`."""

import copy
import functools
import math
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plyground.agents.alphazero.agent import NetworkAgent
from plyground.agents.alphazero.model import Model, load_model, save_model
from plyground.agents.alphazero.table import compile_table
from plyground.agents.alphazero.windows import check_boards
from plyground.agents.evaluation.results import MatchResult
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.support.errors import PlygroundError, warn
from plyground.support.spec import format_spec
from plyground.support.task_pool import Workers
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.support.threads import Stop, count_workers
from plyground.train.alphazero_parts.options import AlphaZeroOptions, moves_a_batch
from plyground.train.alphazero_parts.self_play import (
    Examples,
    Played,
    draw_samples,
    examples_of,
    join,
    self_play,
)
from plyground.train.alphazero_parts.strength import measure_strength
from plyground.train.measures import Measure
from plyground.train.trainer import Trainer

if TYPE_CHECKING:
    from torch import Tensor

POSITIONS = TensorFormat("alphazero positions", 1)
_POSITION_FILES = f"positions/{6 * '[0-9]'}.safetensors"
# What each seed is derived for.
_NETWORK, _SELF_PLAY, _SAMPLES = range(3)
# These are fixed, so that runs with other --simulations can be compared.
_CURVE_SIMULATIONS, _CLOSING_SIMULATIONS = 16, 200


class AlphaZero(Trainer):
    """Each generation plays games with the last one's network, and meanwhile fits the network to
    the games that came before. A subclass may override `losses` and `targets`.
    """

    Options = AlphaZeroOptions
    options: AlphaZeroOptions
    state = ("network", "optimiser", "games", "positions")
    outputs = (_POSITION_FILES,)
    unit, checkpoint_every, closing_factor = "generation", 1, 2
    earlier_format = TensorFormat("alphazero checkpoint", 1)
    # Any other loss has a weight of 1.
    loss_weights: ClassVar[Mapping[str, float]] = {"value": 3.0}

    def __init__(self, options: AlphaZeroOptions) -> None:
        import torch

        from plyground.agents.alphazero.optimiser import Optimiser
        from plyground.envs.device.batch import read_device

        super().__init__(options)
        torch.manual_seed(derive_seed(options.seed, _NETWORK))
        self.network = self._first_network().to(read_device(options.device))
        self.optimiser = Optimiser(self.network.parameters(), options.weight_decay)
        self.steps, self.games, self.positions = options.generations, 0, 0
        self.window: list[Examples] = []
        self._moves = moves_a_batch(self.game)
        self._batches = max(round(options.positions / (options.envs * self._moves)), 1)
        # A faulty network, or a search too large for memory, is refused before the run starts.
        trial = self.agent()
        trial.check_memory(options.envs)
        trial.prepare()

        self._pool, self._stop = ThreadPoolExecutor(count_workers(options.workers)), Stop()
        # The pool writes no files, so Ctrl-C need not wait for it.
        self.exits.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        self.exits.callback(self._stop.set)
        self._cluster = self.exits.enter_context(Workers(ray=options.ray)) if options.ray else None
        if self._cluster and self._batches < self._cluster.count:
            warn(
                f"a generation has work for only {self._batches} of the cluster's "
                f"{self._cluster.count} cores: raise --positions, or lower --envs"
            )

    def _first_network(self) -> Any:
        """Stored weights bring their own windows, and refuse another game."""
        from plyground.agents.alphazero.networks import build_network, load_network

        options, design = self.options, self.options.design
        source = (
            str(self.folder) if options.resume and (self.folder / MODEL_FILE).exists() else None
        )
        if not (source := source or options.init):
            return build_network(self.game, design, exclusive_planes=options.exclusive_planes)
        path, model = load_model(None if source == "shipped" else source, self.game)
        if model.design != design:
            flags = "--network {} --width {} --depth {}".format(*model.design)
            raise PlygroundError(f"{path} needs {flags}")
        return load_network(self.game, design, model.weights, path)

    def targets(self, played: Played) -> Examples:
        """What the network should learn from a batch of games. Several threads call it at once."""
        return examples_of(played, self.options.blend)

    def losses(self, log_policies: "Tensor", values: "Tensor", batch: Examples) -> dict[str, Any]:
        """By name. Their weighted sum is minimised, and each gets a curve."""
        return {
            "policy": -(batch.policies.T * log_policies.T).sum() / len(values),
            "value": (values - batch.values).square().mean(),
        }

    def agent(self, simulations: int | None = None) -> NetworkAgent:
        """With a copy of the network as it is now."""
        from plyground.agents.alphazero.networks import weights_of

        options, game = self.options, self.game
        simulations = options.simulations if simulations is None else simulations
        frozen: Any
        if options.network == "table":
            frozen = compile_table(weights_of(self.network), game.action_count, options.depth)
        else:
            frozen = copy.deepcopy(self.network).to("cpu" if options.ray else options.device)
        candidates, weight = min(max(simulations // 2, 4), 16), options.score_weight
        return NetworkAgent(frozen, game, simulations, candidates=candidates, score_weight=weight)

    @property
    def done(self) -> float:
        # The first generation has nothing to fit yet.
        return 0.0 if self.options.minutes and self.step < 2 else super().done

    def train(self) -> dict[str, float]:
        options, count, started = self.options, self._batches, time.perf_counter()
        play = functools.partial(self_play, self.agent(), options.envs, self._moves)
        rng = np.random.default_rng(derive_seed(options.seed, _SELF_PLAY, self.step))
        # Spread evenly, so that each generation has short openings and long ones.
        plies = (np.arange(count) + rng.random()) / count * (options.opening_plies + 1)
        tasks = [(int(rng.integers(1 << 62)), int(each)) for each in plies]

        fitting = self._pool.submit(self._fit) if self.window else None
        if self._cluster:
            batches = [*map(self._digest, self._cluster.map(lambda: play, tasks))]
        else:
            batches = [
                *self._pool.map(lambda task: self._digest(self._stop.run(play, task)), tasks)
            ]
        losses = fitting.result() if fitting else {}

        parts, counts = zip(*batches, strict=True)
        examples = join(parts)
        self.window = [*self.window, examples][-options.window :]
        path = self._positions_path(self.step + 1)
        path.parent.mkdir(exist_ok=True)
        POSITIONS.save(path, examples._asdict())
        games, truncated, simulations, playing, in_network = np.sum(counts, axis=0)
        self.games, self.truncated = self.games + int(games), self.truncated + int(truncated)
        self.positions += len(examples.values)
        seconds = time.perf_counter() - started
        return losses | {
            "speed/games_per_second": games / seconds,
            "speed/simulations_per_second": simulations / seconds,
            "speed/network_share": in_network / playing,
        }

    def _digest(self, played: Played) -> tuple[Examples, Any]:
        """Also counts its games, truncated games, simulations, seconds, and the network's."""
        examples = self.targets(played)
        if self.options.network == "table":
            check_boards(self.game, self.options.exclusive_planes, examples.observations)
        games = sum((step.terminated | step.truncated).sum() for step in played.steps)
        truncated = sum(step.truncated.sum() for step in played.steps)
        simulations = sum(found.visits.sum() for found in played.searches)
        times = played.seconds, played.network_seconds
        return examples, np.array([games, truncated, simulations, *times])

    def _fit(self) -> dict[str, float]:
        """One pass over fresh samples of the window. Returns the mean losses."""
        import torch

        options, seed = self.options, derive_seed(self.options.seed, _SAMPLES, self.step)
        steps = math.ceil(options.reuse * len(self.window[-1].values) / options.batch_size)
        # The network changes fast at first, so the window starts short.
        recent = self.window[-math.ceil(self.step / 4) :]
        samples = draw_samples(recent, self.game, steps * options.batch_size, seed)
        for group in self.optimiser.param_groups:
            group["lr"] = options.learning_rate * (1 - self.done)
        # For dropout in a network of the user's.
        torch.manual_seed(seed)
        columns = (torch.from_numpy(each).to(options.device) for each in samples)
        history = []
        # Adam's averages for rare rows of a table decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        for batch in map(Examples, *(each.split(options.batch_size) for each in columns)):
            logits, values = self.network(batch.observations.float(), batch.masks != 0)
            # With few actions, a CPU takes the softmax much faster down columns than along rows.
            by_column = logits.masked_fill(batch.masks == 0, -1e9).T.contiguous()
            losses = self.losses(by_column.log_softmax(dim=0).T, values.flatten(), batch)
            self.optimiser.zero_grad()
            weighted = [self.loss_weights.get(name, 1) * each for name, each in losses.items()]
            sum(weighted[1:], weighted[0]).backward()
            self.optimiser.step()
            history.append(torch.stack([*losses.values()]).detach())
        torch.set_flush_denormal(False)
        means = torch.stack(history).mean(dim=0).tolist()
        return {f"loss/{name}": mean for name, mean in zip(losses, means, strict=True)}

    def measure(self, closing: bool) -> dict[str, Measure]:
        games = self.options.match_games * (self.closing_factor if closing else 1)
        simulations = _CLOSING_SIMULATIONS if closing else _CURVE_SIMULATIONS
        counts = {"network_alone": 0, f"{simulations}_simulations": simulations} if games else {}
        start: Any = functools.partial(self._pool.submit, self._stop.run, measure_strength)
        jobs = [start(name, self.agent(each), games, self.seed) for name, each in counts.items()]
        return {tag: each for job in jobs for tag, each in job.result().items()}

    def publish(self) -> None:
        """Write the model, and delete the positions that will not be fitted again."""
        from plyground.agents.alphazero.networks import weights_of

        model = Model(self.options.design, self.options.score_weight, weights_of(self.network))
        save_model(self.folder / MODEL_FILE, self.game, model)
        for path in set(self.folder.glob(_POSITION_FILES)) - set(self._window_paths()):
            path.unlink()

    def restore(self) -> None:
        super().restore()
        self.window = [Examples(**POSITIONS.load(path)[0]) for path in self._window_paths()]

    def _window_paths(self) -> list[Path]:
        generations = range(1, self.step + 1) if self.done < 1 else ()
        return [self._positions_path(each) for each in generations[-self.options.window :]]

    def _positions_path(self, generation: int) -> Path:
        return self.folder / "positions" / f"{generation:06}.safetensors"

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> dict[str, Any]:
        import torch

        from plyground.train.checkpoint import set_state

        parts: dict[str, dict[str, Any]] = {}
        for key, array in tensors.items():
            owner, _, name = key.partition("/")
            parts.setdefault(owner, {})[name] = torch.tensor(array)
        set_state(self, "network", parts.pop("network"))
        moments = {int(number): part for number, part in parts.items()}
        set_state(self, "optimiser", self.optimiser.state_dict() | {"state": moments})
        tally = header["tally"]
        self.games, self.positions = tally["games"], tally["positions"]
        return {**tally, "step": tally["generation"]}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        agents: dict[str, dict[str, Any]] = {}
        for tag, each in measures.items():
            if each.source is None:
                continue
            kind, name, *_ = tag.split("/")
            entry = agents.setdefault(name if name == "network_alone" else "with_search", {})
            if isinstance(played := each.source, MatchResult):
                entry |= {"opponent": played.agents[1], "games": played.games}
                entry |= {"score": played.score, "interval": played.interval}
                entry |= {"elo": each.value} if kind == "elo" else {}
            else:
                entry["grade"] = {"measure": kind, "value": each.value}
        counts = {"generation": self.step, "games": self.games, "positions": self.positions}
        return {"game": self.options.game, **counts, "agents": agents}

    def suggestions(self) -> list[list[str]]:
        game, design = self.options.game, self.options.design
        named = {"network": design.network} if design.is_users else {}
        agent = format_spec("alphazero", {"path": self.folder, **named})
        return [
            ["play", game, "--opponent", agent],
            ["match", game, agent, "mcts:simulations=10000"],
        ]


main = AlphaZero.main

if __name__ == "__main__":
    main()
