"""The options of `othello_nn`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from plyground.agents.othello.archive import ArchiveOptions
from plyground.agents.othello.nn.weights import SHIPPED_WEIGHTS, Weights, load_weights
from plyground.agents.othello.training.self_play import SelfPlaySettings
from plyground.agents.search.alphabeta import MOST_PROBCUT
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.train.options import TUNED, RunOptions

_MOST_GAMES_IN_MEMORY = 8_000_000
_MOST_DEPTH, _MOST_EXACT = 12, 24
_BLEND_HALF_LIFE = 10
_WIDTHS = {"smoke": 16, "default": 32, "long": 64}


@dataclass(frozen=True)
class OthelloOptions(ArchiveOptions, RunOptions):
    """Train Othello's pattern network from nothing, by self-play."""

    generations: int = 80
    """Rounds of self-play and fitting."""
    checkpoint_every: int | None = None
    """Generations between checkpoints. By default a tenth of them, and at most 8."""
    self_play_games: int = 3840
    """Self-play games in a generation. One in 32 is kept apart for validation."""
    depth: int = 3
    """Plies searched for each move and label."""
    deepen: int = 0
    """Add up to this many plies to --depth, and squares to --exact, one by one towards the end."""
    probcut: float = 0.7
    """That search's margins, in standard deviations. Narrower is faster, and errs more often."""
    exact: int = 10
    """Positions with at most this many empty squares get their exact score."""
    exploration: float = 0.05
    """The share of self-play moves that are random."""
    blend: float = 0.6
    """TD(lambda): the share of a label that comes from the rest of the game.

    Without --init, it starts near 1 and falls to this.
    """
    window: int = 16
    """The model is fitted to at most this many of the latest generations."""
    steps: int = 220
    """Optimiser steps in a generation."""
    batch_size: int = 4096
    """Positions in a step."""
    learning_rate: float = 0.003
    """At the start. It falls in a straight line to zero."""
    weight_decay: float = 0.005
    """How strongly each step pulls the own parameters of the rows that it uses towards zero."""
    width: int = TUNED
    """Numbers in each pattern's row: a multiple of 16. By default 32, or that of --init."""
    match_every: int = 8
    """Generations between matches against the baselines."""
    match_games: int = 100
    """Games in each of those matches. The closing matches have four times as many."""
    init: str | None = None
    """Start from these weights, at their width or wider: a file, a run, or the word shipped."""
    master_starts: float = 0.25
    """With --games, the share of self-play games that go on from a master's position."""
    positions: str | None = None
    """Also fit to saved positions: a file, a folder of them, or another run."""
    save_positions: bool = False
    """Keep every generation's positions in the run's folder, for --positions."""
    device: str = "cpu"
    """Where the model is fitted, such as cuda. Self-play is always on the CPU."""
    workers: int | None = None
    """Threads; one for each core by default. The result does not depend on them."""
    ray: str | None = None
    """The address of a Ray cluster, whose cores then do the self-play. The result is the same."""

    free_on_resume: ClassVar[tuple[str, ...]] = (
        "device",
        "workers",
        "ray",
        "positions",
        "games",
        "checkpoint_every",
    )
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {
            "generations": 5,
            "self_play_games": 512,
            "depth": 1,
            "exact": 8,
            "steps": 40,
            "batch_size": 2048,
            "learning_rate": 0.004,
            "match_every": 3,
            "match_games": 10,
        },
        "long": {
            "generations": 200,
            "self_play_games": 14336,
            "deepen": 2,
            "window": 24,
            "steps": 300,
            "batch_size": 8192,
            "learning_rate": 0.002,
            "weight_decay": 0.001,
            "master_starts": 0.5,
            "match_every": 20,
            "match_games": 200,
        },
    }

    def initial_weights(self) -> Weights | None:
        if self.init is None:
            return None
        return load_weights(SHIPPED_WEIGHTS if self.init == "shipped" else self.init)

    def tuned(self) -> Self:
        initial = self.initial_weights() if self.width is TUNED else None
        return self.filled({"width": initial.table.shape[1] if initial else _WIDTHS[self.preset]})

    def self_play_settings(self, generation: int) -> SelfPlaySettings:
        deeper = (self.deepen + 1) * (generation - 1) ** 2 // self.generations**2
        # Until the network knows the opening, only the rest of the game says anything about it.
        ignorance = 0.0 if self.init else 0.5 ** (generation / _BLEND_HALF_LIFE)
        blend = self.blend + (1 - self.blend) * ignorance
        depth, exact = min(self.depth + deeper, _MOST_DEPTH), min(self.exact + deeper, _MOST_EXACT)
        return SelfPlaySettings(depth, self.probcut, exact, self.exploration, blend)

    def check(self) -> None:
        super().check()
        self.check_archive()
        check_number("--master-starts", self.master_starts, 0, 1)
        check_number("--probcut", self.probcut, 0, MOST_PROBCUT, above=True)
        check_integer("--generations", self.generations, 2)
        check_integer("--self-play-games", self.self_play_games, 0 if self.positions else 2)
        check_integer("--depth", self.depth, 1, _MOST_DEPTH)
        check_integer("--exact", self.exact, 0, _MOST_EXACT)
        check_integer("--deepen", self.deepen, 0, _MOST_DEPTH)
        if self.checkpoint_every is not None:
            check_integer("--checkpoint-every", self.checkpoint_every, 1)
        check_number("--exploration", self.exploration, 0, 1)
        check_number("--blend", self.blend, 0, 1)
        check_integer("--window", self.window, 1)
        check_integer("--steps", self.steps, 1)
        check_integer("--batch-size", self.batch_size, 1, 1 << 20)
        check_number("--learning-rate", self.learning_rate, 0, above=True)
        check_number("--weight-decay", self.weight_decay, 0)
        check_integer("--match-every", self.match_every, 1)
        if check_integer("--match-games", self.match_games, 2) % 2:
            raise PlygroundError(
                "--match-games must be even: each opening is played from both seats"
            )
        if check_integer("--width", self.width, 16, 256) % 16:
            raise PlygroundError(f"--width must be a multiple of 16, not {self.width}")
        self.check_not_overwritten("--positions", self.positions)
        self.check_not_overwritten("--init", self.init)
        self.check_not_overwritten("--games", self.games)
        if self.workers is not None:
            check_integer("--workers", self.workers, 1, 1024)
        if self.self_play_games * min(self.window, self.generations) > _MOST_GAMES_IN_MEMORY:
            raise PlygroundError(
                f"--self-play-games times --window must be at most {_MOST_GAMES_IN_MEMORY:,}: "
                "those games are all held in memory"
            )
