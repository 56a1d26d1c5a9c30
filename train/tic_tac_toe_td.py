"""Learn tic-tac-toe by temporal differences: `python -m train.tic_tac_toe_td`."""

import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from plyground.agents.tic_tac_toe import td
from plyground.agents.tic_tac_toe.tree import Rates, certain, whole_tree
from plyground.envs.compiled.streams import derive_seed, new_stream
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.support.command import run_as_script
from plyground.support.console import Progress, print_table
from plyground.support.errors import check_integer, check_number
from plyground.support.spec import format_spec
from plyground.support.tensor_files import TensorFormat
from plyground.train.options import RunOptions, read_options
from plyground.train.run import Run, command, open_run

CHECKPOINT = TensorFormat("tic_tac_toe_td checkpoint", 1)
SEATS = ("first", "second")
# The most that any player can get against the random one, as wins minus losses.
BEST_AGAINST_RANDOM = (191 / 192, 874 / 945)

# Rounds grow by this factor up to a limit, because most of the learning comes early.
_GROWTH, _FIRST_ROUND, _LONGEST_ROUND = 1.2, 100, 500_000


@dataclass(frozen=True)
class Options(RunOptions):
    """Learn tic-tac-toe by temporal differences, from both seats."""

    opponent: Literal["random", "self"] = "random"
    """Against random it learns to win the most; against itself it learns never to lose."""
    games: int = 10_000_000
    """Training games."""
    exploration: float = 0.2
    """The share of the learner's moves that are random."""
    step_size: float = 0.1
    """How far a value moves toward its target at the start. It falls to zero with the games."""

    trainer: ClassVar[str] = "tic_tac_toe_td"
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"games": 50_000},
        "long": {"games": 100_000_000},
    }

    def check(self) -> None:
        super().check()
        check_integer("--games", self.games, 1, 10**12)
        check_number("--exploration", self.exploration, 0, 1)
        check_number("--step-size", self.step_size, 0, 1, above=True)


def measure(table: td.Afterstates) -> dict[str, float]:
    """The greedy policy's exact results, summed over every line of play."""
    tree = whole_tree()
    is_open = tree.masks.any(axis=1)
    actions = np.zeros(len(tree.masks), np.int64)
    agent = td.table_agent(TicTacToe(), table)
    actions[is_open] = agent.act_batch(tree.observations[is_open], tree.masks[is_open])
    policy = certain(actions)
    scalars: dict[str, float] = {}
    for seat, name in enumerate(SEATS):
        rates = tree.against_random(seat, policy)
        scalars |= {f"{name}/{outcome}": rate for outcome, rate in rates._asdict().items()}
        scalars[f"{name}/gap"] = max(BEST_AGAINST_RANDOM[seat] - (rates.win - rates.loss), 0.0)
        scalars[f"{name}/exploitability"] = tree.exploitability(seat, policy)
    return scalars


def train(options: Options, run: Run) -> dict[str, Any]:
    table, played, seconds = td.new_table(), 0, 0.0
    if options.resume and run.checkpoint_path.exists():
        path = run.checkpoint_path
        tensors, notes = CHECKPOINT.load(path)
        table.values[:] = CHECKPOINT.check_tensor(path, tensors, "values", np.float64, (td.BOARDS,))
        played, seconds = notes["games"], notes["seconds"]
    run.events(first_step=played + 1)
    scalars, started = measure(table), time.monotonic() - seconds

    with Progress("training", options.games, played, warm_up=1) as progress:
        while played < options.games:
            games = min(max(int(played * (_GROWTH - 1)), _FIRST_ROUND), _LONGEST_ROUND)
            games = min(games, options.games - played)
            step_size = options.step_size * (1 - played / options.games) ** 3
            stream = new_stream(derive_seed(options.seed, played))
            self_play = options.opponent == "self"
            td.learn(table, games, self_play, options.exploration, step_size, stream)
            played, seconds = played + games, time.monotonic() - started

            scalars = measure(table)
            run.log(played, {**scalars, "step_size": step_size})
            td.save_table(run.model_path, table, options=options.stored())
            CHECKPOINT.save(
                run.checkpoint_path, {"values": table.values}, games=played, seconds=seconds
            )
            progress.update(played)
    return {"games": played, "seconds": seconds, "scalars": scalars}


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments)
    with open_run(options) as run:
        result = train(options, run)
        run.write_result(result)

    print(f"{result['games']:,} games in {result['seconds']:.1f} s. Exact rates against random:\n")
    columns = (*Rates._fields, "gap", "exploitability")
    rows = [
        (seat, *(f"{result['scalars'][f'{seat}/{column}']:.4f}" for column in columns))
        for seat in SEATS
    ]
    print_table(("seat", *columns), rows)
    agent = shlex.quote(format_spec("td", {"path": run.model_path}))
    print(f"\nThe table is in {run.model_path}. Next:")
    print(f"  {run.tensorboard_command}")
    print(f"  {command()} match tic_tac_toe {agent} perfect")


if __name__ == "__main__":
    run_as_script(main)
