"""How well shallow searches predict deep ones at Othello: `python -m benchmarks.probcut`."""

import numpy as np

import plyground
from plyground.agents.othello.nn.batch_values import batch_values
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.othello.probcut.margins import PROBE, STATIC, deviation, probe_depth
from plyground.agents.othello.training.positions import count_empties
from plyground.agents.othello.training.self_play import NO_STARTS, SelfPlaySettings, play_games
from plyground.support.console import print_table

GAMES = 300
EMPTIES = (16, 26, 36, 46)
COLUMNS = ((1, STATIC), (4, STATIC), (7, STATIC), (4, PROBE), (7, PROBE))


def predictor(depth, kind):
    return probe_depth(depth) if kind == PROBE else 0


def row(network, boards, empties):
    """Each cell is the root mean square difference in discs, and what the margins assume."""
    depths = {each for depth, kind in COLUMNS for each in (depth, predictor(depth, kind))}
    values = {depth: batch_values(network, boards, depth) for depth in depths}
    cells = [empties]
    for depth, kind in COLUMNS:
        measured = np.sqrt(np.mean((values[depth] - values[predictor(depth, kind)]) ** 2))
        cells.append(f"{measured:.1f} ({deviation(empties, depth, kind):.1f})")
    return cells


def main():
    network = make_network(plyground.make_game("othello"))
    settings = SelfPlaySettings(depth=3, probcut=1.0, exact=0, exploration=0.03, blend=0.0)
    boards = play_games(network, settings, 0, NO_STARTS, range(GAMES)).boards
    header = ["empties", *(f"depth {depth} from {predictor(depth, k)}" for depth, k in COLUMNS)]
    print_table(header, [row(network, boards[count_empties(boards) == n], n) for n in EMPTIES])


if __name__ == "__main__":
    main()
