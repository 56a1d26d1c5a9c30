"""Learn tic-tac-toe by temporal differences: `python -m train.tic_tac_toe_td`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from plyground.agents.tic_tac_toe import td
from plyground.agents.tic_tac_toe.tree import (
    Rates,
    against_random,
    certain,
    open_positions,
    with_policy,
)
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed, new_stream
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.support.console import print_table
from plyground.support.errors import check_integer, check_number
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE, TensorFormat
from plyground.train.measures import Measure
from plyground.train.options import RunOptions
from plyground.train.trainer import Trainer

SEATS = ("first", "second")
# The most that any player can get against the random one, as wins minus losses.
BEST_AGAINST_RANDOM = (191 / 192, 874 / 945)

# Rounds grow by this factor up to a limit, because most of the learning comes early.
_GROWTH, _FIRST_ROUND, _LONGEST_ROUND = 1.2, 100, 500_000


@dataclass(frozen=True)
class TdOptions(RunOptions):
    """Learn tic-tac-toe by temporal differences, from both seats."""

    opponent: Literal["random", "self"] = "random"
    """Against random it learns to win the most; against itself it learns never to lose."""
    games: int = 10_000_000
    """Training games."""
    exploration: float = 0.2
    """The share of the learner's moves that are random."""
    step_size: float = 0.1
    """How far a value moves toward its target at the start. It falls to zero with the games."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"games": 50_000},
        "long": {"games": 100_000_000},
    }

    def check(self) -> None:
        super().check()
        check_integer("--games", self.games, 1, 10**12)
        check_number("--exploration", self.exploration, 0, 1)
        check_number("--step-size", self.step_size, 0, 1, above=True)


class TemporalDifferences(Trainer):
    Options = TdOptions
    options: TdOptions
    state = ("table.values",)
    unit, measure_every = "game", 1
    earlier_format = TensorFormat("tic_tac_toe_td checkpoint", 1)

    def __init__(self, options: TdOptions) -> None:
        super().__init__(options)
        self.game, self.table, self.steps = TicTacToe(), td.new_table(), options.games

    def stride(self) -> int:
        games = min(max(int(self.step * (_GROWTH - 1)), _FIRST_ROUND), _LONGEST_ROUND)
        return min(games, self.steps - self.step)

    def train(self) -> dict[str, float]:
        options = self.options
        step_size = options.step_size * (1 - self.done) ** 3
        stream = new_stream(derive_seed(options.seed, self.step))
        self_play = options.opponent == "self"
        td.learn(self.table, self.stride(), self_play, options.exploration, step_size, stream)
        return {"step_size": step_size}

    def measure(self, closing: bool) -> dict[str, float]:
        """The greedy policy's exact results, summed over every line of play."""
        agent = td.table_agent(TicTacToe(), self.table)
        policy = certain(agent.act_batch(*open_positions()))
        scalars: dict[str, float] = {}
        for seat, (name, tree) in enumerate(zip(SEATS, with_policy(policy), strict=True)):
            rates = against_random(tree)
            scalars |= {f"{name}/{outcome}": rate for outcome, rate in rates._asdict().items()}
            scalars[f"{name}/gap"] = max(BEST_AGAINST_RANDOM[seat] - (rates.win - rates.loss), 0.0)
            scalars[f"{name}/exploitability"] = tree.best_reply(tree.policy)[0]
        return scalars

    def publish(self) -> None:
        td.save_table(self.folder / MODEL_FILE, self.table, options=self.options.stored())

    def upgrade(self, tensors: dict[str, Array], header: dict[str, Any]) -> dict[str, Any]:
        self.table.values[:] = tensors["values"]
        return {"step": header["games"], "seconds": header["seconds"]}

    def results(self, measures: Mapping[str, Measure]) -> dict[str, Any]:
        return {"games": self.step, "scalars": {tag: each.value for tag, each in measures.items()}}

    def report(self, measures: Mapping[str, Measure], result: Mapping[str, Any]) -> None:
        columns = (*Rates._fields, "gap", "exploitability")
        rows = [(s, *(f"{measures[f'{s}/{each}'].value:.4f}" for each in columns)) for s in SEATS]
        print_table(("seat, against random", *columns), rows)

    def suggestions(self) -> list[list[str]]:
        return [["match", "tic_tac_toe", format_spec("td", {"path": self.folder}), "perfect"]]


main = TemporalDifferences.main

if __name__ == "__main__":
    main()
