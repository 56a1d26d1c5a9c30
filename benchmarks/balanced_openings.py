"""Makes the lists behind `openings="balanced"`: `python -m benchmarks.balanced_openings GAME FILE`.

The shipped files are frozen, so that a match plays the same openings in every release. Making one
takes a minute or two.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from plyground import make_agent, make_game
from plyground.agents.connect_four.solver import make_solver
from plyground.agents.connect_four.table import MOST_BITS
from plyground.agents.evaluation.play.openings import FORMAT, draw_openings
from plyground.agents.search.book import Symmetries
from plyground.agents.search.budget import Budget
from plyground.envs.connect_four.rules import Stones
from plyground.envs.playthrough import Playthrough
from plyground.support.console import Progress

# Proving a draw costs several times more with two stones fewer.
OTHELLO_PLIES, CONNECT_FOUR_PLIES = 8, 12
# The nodes of each search, and how many of the most even positions it passes on.
OTHELLO_SIEVES = ((1_000, 24_000), (12_000, 11_000), (100_000, 6_000))
CONNECT_FOUR_DRAWS = 1_000


def distinct(game, lines):
    """The first of the (moves, state) pairs for each position, whichever way it is turned."""
    symmetries, seen = Symmetries(game), set()
    for moves, state in lines:
        if (board := min(symmetries.images(state.observation()))) not in seen:
            seen.add(board)
            yield moves, state


def othello(game):
    """Of all positions after 8 plies, those whose value is nearest to 0."""
    first = game.parse_action("f5")
    lines = [((first,), game.initial_state().play(first))]
    for _ in range(OTHELLO_PLIES - 1):
        longer = (((*m, a), state.play(a)) for m, state in lines for a in state.legal_actions())
        lines = list(distinct(game, longer))
    lines = [line for line in lines if game.pass_action not in line[1].legal_actions()]
    for nodes, kept in OTHELLO_SIEVES:
        search = make_agent(f"alphabeta:eval=nn,nodes={nodes}", game, seed=0)
        leads = np.abs([search.analyse(state).value for _, state in lines])
        chosen = np.argsort(leads, kind="stable")[:kept]
        print(f"{kept:,} of {len(lines):,} are within {leads[chosen[-1]]:.2f} discs", flush=True)
        lines = [lines[index] for index in chosen]
    return sorted(moves for moves, _ in lines)


def connect_four(game):
    """Random positions that perfect play draws."""
    solver, search = make_solver(game, Budget(), 42), make_agent("alphabeta:depth=6", game, seed=0)
    solver.table.begin(MOST_BITS)

    def is_drawn(state):
        # The search turns most of the others away at a small part of the cost.
        if abs(search.analyse(state).value) > 16:
            return False
        solver.budget.begin()
        position = Stones(*state.words[:2].tolist())
        legal = game.rules.legal(position)
        return solver._test_root(position, legal, 0) <= 0 <= solver._test_root(position, legal, -1)

    drawn = draw_openings(game, CONNECT_FOUR_PLIES, 100_000, 0).tolist()
    lines = distinct(game, ((moves, Playthrough(game, 0, moves).state) for moves in drawn))
    found = []
    with Progress("solving", CONNECT_FOUR_DRAWS) as progress:
        draws = (moves for moves, state in lines if is_drawn(state))
        for moves in itertools.islice(draws, CONNECT_FOUR_DRAWS):
            found.append(moves)
            progress.update(len(found))
    return sorted(found)


def main():
    makers = {"othello": othello, "connect_four": connect_four}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=makers)
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    game = make_game(options.game)
    moves = np.array(makers[options.game](game), np.int8)
    FORMAT.save(options.file, {"moves": moves}, **game.identity.header())


if __name__ == "__main__":
    main()
