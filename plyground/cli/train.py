"""`plyground train NAME`: the same as `python -m plyground.train.NAME`."""

from collections.abc import Sequence

from plyground.support.errors import PlygroundError, check_choice
from plyground.support.spec import load_object, load_user_object

TRAINERS = {
    "dice": "sweep value iteration's gamma and theta at dice",
    "tic_tac_toe_td": "learn tic-tac-toe by temporal differences",
    "othello_nn": "train Othello's pattern network by self-play",
    "othello_book": "build an opening book for Othello, or deepen one",
    "othello_imitation": "learn to predict the moves of Othello's masters",
    "alphazero": "learn any two-player game by self-play and search",
    "ppo": "learn any game from its raw observations, by self-play or against agents",
    "sb3": "learn any game with Stable-Baselines3, by self-play",
    "tsp_policy": "learn to build tours, by imitating the genetic algorithm",
    "tsp": "compare tour planners and their operators",
    "isolation_heuristics": "study: which Isolation heuristics really differ",
    "prefer_search": "study: prefer tree search against other searches at Othello",
    "coin_partitions": "study: how the coin arena's agents share the board",
}


def main(arguments: Sequence[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help"):
        lines = [f"  {trainer:<22}{summary}" for trainer, summary in TRAINERS.items()]
        lines.append(f"  {'MODULE.CLASS':<22}a subclass of plyground.Trainer of your own")
        print("usage: plyground train NAME [--help]", "", *lines, sep="\n")
    elif "." in name:
        from plyground.train.trainer import Trainer

        kind = load_user_object(name)
        if not (isinstance(kind, type) and issubclass(kind, Trainer)):
            raise PlygroundError(f"{name} is not a subclass of plyground.Trainer")
        kind.main(rest)
    else:
        check_choice("trainer", name, TRAINERS)
        load_object(f"plyground.train.{name}:main")(rest)
