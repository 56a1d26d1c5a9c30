"""Which Isolation heuristics really differ: `python -m train.isolation_heuristics`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from plyground.support.command import run_as_script
from plyground.support.errors import check_integer
from plyground.train.options import read_options
from plyground.train.run import open_run
from plyground.train.studies.options import StudyOptions, check_games, study_outputs

_OPENINGS = 49 * 48
_NAME = "isolation_heuristics"
_STAGES = ("screening", "final", "recheck")
_OPPONENTS = ("Random", "[AM][BM]_Open", "[AM][BM]_Center", "[AM][BM]_Improved")
_OUTPUTS = study_outputs(*(f"{stage}-{each}" for stage in _STAGES for each in _OPPONENTS))


@dataclass(frozen=True)
class Options(StudyOptions):
    """Play the tournament of Udacity's course and Christine Payne's study for every heuristic."""

    games: int = 200
    """Games of each heuristic against each of the seven opponents."""
    finalists: int = 3
    """How many of the best heuristics go on to the final, with the baseline."""
    final_games: int = 900
    """Games of each finalist against each opponent, on fresh openings."""
    nodes: int = 8000
    """Every search's budget for a move. The study's 150 ms bought about 8000."""
    minimax_depth: int = 30
    """The depth of the MM opponents: 3 in the course, and it appears 30 in the study."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"games": 20, "finalists": 2, "final_games": 40, "nodes": 200},
        "long": {"games": 2352, "finalists": 8, "final_games": 2352},
    }

    def check(self) -> None:
        super().check()
        check_games({"--games": self.games, "--final-games": self.final_games}, _OPENINGS)
        check_integer("--finalists", self.finalists, 1, 20)
        check_integer("--nodes", self.nodes, 1, 10**9)
        check_integer("--minimax-depth", self.minimax_depth, 1, 49)


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments, _NAME)
    with open_run(options, _NAME, _OUTPUTS) as run:
        print(f"Playing in {run.folder}.", file=sys.stderr)
        from plyground.agents.isolation.evaluators import CourseIsolation
        from plyground.train.studies import isolation
        from plyground.train.studies.report import write_report
        from plyground.train.studies.stages import Stages

        most_games = options.games, options.final_games
        stages = Stages(run, CourseIsolation(), options.seed, options.workers, most_games)
        study = isolation.Study(stages, options.nodes, options.minimax_depth)
        result = study.play(options.games, options.finalists, options.final_games)
        tables, figure = isolation.tables(result), isolation.figure(result)
        write_report(run, vars(result), tables, figure)


if __name__ == "__main__":
    run_as_script(main)
