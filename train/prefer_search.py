"""Prefer tree search against three other searches at Othello: `python -m train.prefer_search`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from plyground.support.command import run_as_script
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.train.options import read_options
from plyground.train.run import open_run
from plyground.train.studies.options import StudyOptions, check_games, study_outputs

_OPENINGS = 100_000
_MOST_NODES = 1 << 23
_NAME = "prefer_search"
_OUTPUTS = study_outputs("tuning-prefer", "tuning-mcts", "nodes-#", "time-#")


@dataclass(frozen=True)
class Options(StudyOptions):
    """Compare prefer tree search with alpha-beta, MTD(f) and MCTS at Othello, on one evaluator."""

    weights: str | None = None
    """Evaluate with the network in this file or run folder, and not with classic."""
    temperatures: tuple[float, ...] = (1, 2, 4, 8, 16)
    """The temperatures to try for prefer, in discs."""
    explorations: tuple[float, ...] = (0.025, 0.05, 0.1, 0.2, 0.4)
    """The exploration constants to try for MCTS."""
    tuning_nodes: int = 3000
    """The budget for a move while tuning."""
    tuning_games: int = 200
    """Games of each of those settings against alpha-beta."""
    nodes: tuple[int, ...] = (1000, 10_000)
    """Budgets of nodes for a move to compare at."""
    times: tuple[float, ...] = (0.001,)
    """Budgets of seconds for a move to compare at. They need an idle machine, and never repeat."""
    games: int = 240
    """Games against each rival at each budget, on fresh openings."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {
            "tuning_nodes": 100,
            "tuning_games": 10,
            "nodes": (50, 200),
            "times": (0.00005,),
            "games": 20,
        },
        "long": {
            "tuning_nodes": 10_000,
            "tuning_games": 2000,
            "nodes": (1000, 10_000, 100_000),
            "times": (0.001, 0.01),
            "games": 2000,
        },
    }

    def check(self) -> None:
        super().check()
        check_games({"--tuning-games": self.tuning_games, "--games": self.games}, _OPENINGS)
        check_integer("--tuning-nodes", self.tuning_nodes, 1, _MOST_NODES)
        for nodes in self.nodes:
            check_integer("--nodes", nodes, 1, _MOST_NODES)
        for name in ("times", "temperatures", "explorations"):
            for value in getattr(self, name):
                check_number(f"--{name}", value, 1e-6, 1000)
        if not (self.temperatures and self.explorations and self.nodes + self.times):
            raise PlygroundError(
                "--temperatures, --explorations, and --nodes or --times each need a value"
            )


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments, _NAME)
    evaluator = {"eval": "classic"}
    if options.weights is not None:
        from plyground.agents.othello.nn.weights import load_weights

        load_weights(options.weights)
        evaluator = {"eval": "nn", "weights": options.weights}

    with open_run(options, _NAME, _OUTPUTS) as run:
        print(f"Playing in {run.folder}.", file=sys.stderr)
        from plyground.train.studies import prefer
        from plyground.train.studies.report import write_report
        from plyground.train.studies.stages import Stages

        most_games = options.tuning_games, options.games
        stages = Stages(run, "othello", options.seed, options.workers, most_games)
        study = prefer.Study(stages, evaluator)
        grids = {"prefer": options.temperatures, "mcts": options.explorations}
        tunings = study.tune(grids, options.tuning_nodes, options.tuning_games)
        duels = study.compare(
            tunings, {"nodes": options.nodes, "time": options.times}, options.games
        )
        result = {"evaluator": evaluator["eval"], "tunings": tunings, "duels": duels}
        tables, figure = prefer.tables(tunings, duels), prefer.figure(tunings, duels)
        write_report(run, result, tables, figure)


if __name__ == "__main__":
    run_as_script(main)
