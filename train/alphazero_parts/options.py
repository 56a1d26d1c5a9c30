"""The options of `alphazero`, and what they are for each game unless a flag says so."""

import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from plyground.agents.alphazero.model import MOST_DEPTH, MOST_WIDTH, NETWORKS, Design
from plyground.agents.alphazero.windows import find_windows, is_binary, stone_planes
from plyground.agents.learning.symmetries import check_symmetries
from plyground.agents.profile import profile_of
from plyground.agents.spaces.traits import check_searchable
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_integer, check_number, unknown
from plyground.support.threads import count_workers
from plyground.train.options import TUNED, TrainerOptions

_MOST_WINDOW_BYTES = 4 << 30


@dataclass(frozen=True)
class AlphaZeroOptions(TrainerOptions):
    """Learn any two-player game by self-play. A default of None is chosen for each game."""

    network: str = TUNED
    """table (for boards), mlp, resnet, or your own torch module, as module.Class:key=value."""
    width: int = TUNED
    """Units in a layer, or a resnet's channels. For a table, a multiple of 64."""
    depth: int = TUNED
    """Residual layers, or a resnet's blocks."""
    exclusive_planes: tuple[int, ...] = TUNED
    """For a table: the planes of which at most one is set in any cell, such as two colours."""
    init: str | None = None
    """Start from these weights: a run, its model's file, or the word shipped."""
    generations: int = TUNED
    """Rounds of self-play and fitting. Each ends with a checkpoint."""
    positions: int = TUNED
    """New positions in a generation, rounded to whole batches of games."""
    envs: int = TUNED
    """Games in a batch, whose leaves share each call of the network. A GPU wants thousands."""
    simulations: int = TUNED
    """For each move of self-play."""
    opening_plies: int = TUNED
    """Each batch's games open with from 0 to this many random plies."""
    score_weight: float = TUNED
    """The share of a win's value that depends on its margin, such as discs."""
    blend: float = TUNED
    """TD(lambda): how far a value's target follows the rest of the game."""
    window: int = 32
    """The network is fitted to this many of the latest generations."""
    reuse: float = 2.5
    """How many times a position is fitted, on average."""
    batch_size: int = TUNED
    """Positions in a step of the optimiser."""
    learning_rate: float = TUNED
    """At the start. It falls in a straight line to zero."""
    weight_decay: float = 0.03
    """The share of each weight that a step takes away, times the learning rate."""
    match_games: int = TUNED
    """Games in each match that measures progress. 0 turns off matches and grades."""
    device: str = "cpu"
    """Where torch runs the network, such as cuda. A table plays on the CPU in any case."""
    workers: int | None = None
    """Threads; one for each core by default. The result does not depend on them."""
    ray: str | None = None
    """The address of a Ray cluster, whose cores then do the self-play. The result is the same."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("device", "workers", "ray", "match_games")

    @property
    def design(self) -> Design:
        return Design(self.network, self.width, self.depth)

    def tuned(self) -> Self:
        game = make_game(self.game)
        check_searchable(game, "alphazero")
        usual: dict[str, Any] = {"width": 128, "depth": 2, "match_games": 100}
        usual |= {"generations": 80, "positions": 32_768, "envs": 128, "simulations": 16}
        usual |= {"batch_size": 1024, "learning_rate": 0.008, "score_weight": 0.0, "blend": 0.9}
        usual |= {"opening_plies": random_length(game) // 2, "exclusive_planes": stone_planes(game)}
        usual |= profile_of(game).training.get("alphazero", {})
        planes = self.filled(usual).exclusive_planes
        suits_table = is_binary(game) and find_windows(game, planes) is not None
        usual.setdefault("network", "table" if suits_table else "mlp")
        network = self.network or usual["network"]
        if network == "resnet":
            usual |= {"width": 64, "depth": 5}
        if network != "table":
            usual["learning_rate"] = 0.003
        # Rules in Python, or a large network on a CPU, play far fewer games in the same time.
        if not game.compiled or (network not in ("table", "mlp") and self.device == "cpu"):
            usual |= {"generations": 40, "positions": 2048, "envs": 32, "batch_size": 128}
            usual["match_games"] = 20
        # A GPU wants one large batch. A cluster plays on its CPUs, and wants a batch for each.
        elif network != "table" and self.device != "cpu":
            usual["envs"] = 32 if self.ray else 2048
        if self.preset == "smoke":
            usual |= {"generations": 3, "positions": 512, "envs": 16, "batch_size": 128}
            usual |= {"simulations": 8, "match_games": 4}
        elif self.preset == "long":
            usual["generations"] *= 10
        return self.filled(usual)

    def check(self) -> None:
        super().check()
        game = make_game(self.game)
        check_symmetries(game)
        check_design(self.design)
        check_integer("--generations", self.generations, 2)
        check_integer("--opening-plies", self.opening_plies, 0)
        check_integer("--batch-size", self.batch_size, 2, 1 << 16)
        for name in ("positions", "envs", "simulations", "window"):
            check_integer(f"--{name}", getattr(self, name), 1)
        check_number("--score-weight", self.score_weight, 0, 1)
        check_number("--blend", self.blend, 0, 1)
        check_number("--reuse", self.reuse, 0, 100, above=True)
        check_number("--learning-rate", self.learning_rate, 0, above=True)
        check_number("--weight-decay", self.weight_decay, 0)
        count_workers(self.workers)
        self.check_not_overwritten("--init", self.init)
        Runner(game, 1, opening_plies=self.opening_plies)
        board = math.prod(game.observation_shape) * np.dtype(game.observation_dtype).itemsize
        positions = max(self.positions, self.envs * moves_a_batch(game))
        size = positions * (self.window + 2 * self.reuse) * (board + 5 * game.action_count)
        if size > _MOST_WINDOW_BYTES:
            raise PlygroundError(
                f"the positions would take {size / 2**30:,.1f} GB of memory, and the limit is "
                f"{_MOST_WINDOW_BYTES >> 30} GB: lower --positions, --envs or --window"
            )


def check_design(design: Design) -> None:
    if design.is_users and "." not in design.network.partition(":")[0]:
        raise unknown("--network", design.network, (*NETWORKS, "module.Class"))
    check_integer("--width", design.width, 1, MOST_WIDTH)
    if design.network == "table" and design.width % 64:
        raise PlygroundError(f"a table's --width is a multiple of 64, not {design.width}")
    check_integer("--depth", design.depth, 1, MOST_DEPTH)


@functools.cache
def random_length(game: Game) -> int:
    """The mean number of plies in a random game."""
    rng, plies, games = np.random.default_rng(0), 0, 32
    for seed in range(games):
        state, limit = game.initial_state(seed), plies + game.endless_after
        while not state.is_over and plies < limit:
            state, plies = state.play(int(rng.choice(state.legal_actions())), plies), plies + 1
    return round(plies / games)


def moves_a_batch(game: Game) -> int:
    """Enough for most games to finish."""
    return max(3 * random_length(game) // 2, 16)
