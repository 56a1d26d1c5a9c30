"""The options of `othello_imitation`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from plyground.agents.othello.archive import ArchiveOptions
from plyground.agents.othello.archive.screening import parse_years
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.train.options import RunOptions


@dataclass(frozen=True)
class ImitationOptions(ArchiveOptions, RunOptions):
    """Learn to predict the moves of Othello's masters. Without --games, those of our own engine."""

    validation_years: str | None = None
    """Keep these years out of training, for the learning curve. By default, one game in 32."""
    epochs: float = 2.5
    """Passes over the games."""
    most_steps: int = 1_000_000
    """The run is no longer than this, whatever --epochs says."""
    batch_size: int = 4096
    """Positions in a step."""
    learning_rate: float = 0.004
    """In the last 30% of the run it falls from this to zero, in a straight line."""
    weight_decay: float = 0.25
    """AdamW's decay of the tables' rows."""
    checkpoint_every: int = 250
    """Steps between checkpoints, each of which adds a point to the learning curve."""
    engine: str = "alphabeta:depth=4,exact=10,eval=nn"
    """Without --games: the agent whose games against itself are imitated."""
    engine_games: int = 20_000
    """Without --games: how many it plays."""

    # The checkpoint knows the games by their moves, so their files may move.
    free_on_resume: ClassVar[tuple[str, ...]] = ("games", "checkpoint_every")
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"most_steps": 40, "batch_size": 512, "engine_games": 256},
        "long": {"epochs": 6.0, "engine_games": 120_000},
    }

    def check(self) -> None:
        super().check()
        self.check_archive()
        self.check_not_overwritten("--games", self.games)
        if self.validation_years is not None:
            years = parse_years("--validation-years", self.validation_years)
            if self.games is None:
                raise PlygroundError("--validation-years needs --games")
            if self.test_years and years & parse_years("--test-years", self.test_years):
                raise PlygroundError("--validation-years and --test-years must not overlap")
        check_number("--epochs", self.epochs, 0, 10_000, above=True)
        check_integer("--most-steps", self.most_steps, 1)
        check_integer("--batch-size", self.batch_size, 1, 1 << 20)
        check_number("--learning-rate", self.learning_rate, 0, above=True)
        check_number("--weight-decay", self.weight_decay, 0)
        check_integer("--checkpoint-every", self.checkpoint_every, 1)
        check_integer("--engine-games", self.engine_games, 3, 1_000_000)
