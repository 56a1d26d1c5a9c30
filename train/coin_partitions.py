"""How the coin arena's agents share the board: `python -m train.coin_partitions`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from plyground.agents.registry import make_agent
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.registry import make_game
from plyground.support.command import run_as_script
from plyground.support.errors import PlygroundError, check_integer
from plyground.train.options import read_options
from plyground.train.run import open_run
from plyground.train.studies.options import StudyOptions, check_games, study_outputs

_PARTITIONS = tuple(f"partition:version={version}" for version in range(1, 6))
_HAND_MADE = ("random", "greedy", *_PARTITIONS, "planner")
# The tracks of a pairing are held in memory, at about 300 bytes a tick.
_MOST_TICKS = 12_000_000
_NAME = "coin_partitions"
_OUTPUTS = study_outputs("calm-#", "incursion-#")


@dataclass(frozen=True)
class Options(StudyOptions):
    """Measure how the coin arena's agents separate, keep apart, and give way to a pursuer."""

    game: str = "coin_arena"
    """The arena, with any options."""
    agents: tuple[str, ...] = (*_HAND_MADE, "sb3")
    """The specs of the agents to study. In an arena with options, the default leaves out sb3."""
    opponents: tuple[str, ...] = ("random", "greedy", "itself")
    """The specs that each agent meets; itself is the agent's own."""
    games: int = 1000
    """Games of each pairing without an incursion, and as many with one."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"games": 10},
        "long": {"games": 10_000},
    }

    def check(self) -> None:
        super().check()
        most = max(_MOST_TICKS // self.arena().ticks, 4)
        check_games({"--games": check_integer("--games", self.games, 4, most)}, most)
        for flag, specs in (("--agents", self.agents), ("--opponents", self.opponents)):
            if not specs or len(set(specs)) < len(specs):
                raise PlygroundError(f"{flag} needs at least one spec, and none twice")

    def arena(self) -> CoinArena:
        game = make_game(self.game)
        if not isinstance(game, CoinArena) or (game.players, game.reward) != (2, "own"):
            raise PlygroundError(
                f"--game must be coin_arena, for two players with reward=own, not {game.spec}"
            )
        return game


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments, _NAME)
    from plyground.train.studies import coins
    from plyground.train.studies.report import write_report

    game = options.arena()
    # The shipped policy refuses any arena but the one that it learnt.
    agents = _HAND_MADE if game.options and options.agents == Options.agents else options.agents
    for spec in (*agents, *(each for each in options.opponents if each != coins.ITSELF)):
        make_agent(spec, game).close()
    # It starts when the players have had time to settle, and lasts a quarter of the game.
    start = game.ticks // 3
    incursion = range(start, start + max(game.ticks // 4, 1))

    with open_run(options, _NAME, _OUTPUTS) as run:
        print(f"Playing in {run.folder}.", file=sys.stderr)
        study = coins.Study(run, game, options.games, options.seed, options.workers, incursion)
        met = study.meet_all(agents, options.opponents)
        meetings = [meeting for meeting, _ in met]
        result = {
            "game": game.spec,
            "games": options.games,
            "incursion": [incursion[0], incursion[-1]],
            "meetings": meetings,
        }
        tables = coins.tables(meetings, options.games, incursion)
        write_report(run, result, tables, coins.figure(met))


if __name__ == "__main__":
    run_as_script(main)
