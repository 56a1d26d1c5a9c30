"""Makes the positions behind `move_loss`: `python -m benchmarks.graded_positions GAME FILE`.

The shipped files are frozen, so that a grade means the same in every release. Making one takes a
few minutes.
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground import make_agent, make_game
from plyground.agents.connect_four.solver import make_solver
from plyground.agents.connect_four.table import MOST_BITS
from plyground.agents.evaluation.grading.move_loss import FORMAT, NO_MOVE, PHASES
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.search.budget import Budget
from plyground.envs.connect_four.rules import Stones
from plyground.support.console import Progress
from plyground.support.spec import format_spec

POSITIONS_A_PHASE = 500
OTHELLO_DEPTH, OTHELLO_EXACT_EMPTIES = 14, 18


def connect_four_values(game):
    """Each move's exact result: 1 for a win, 1/2 for a draw and 0 for a loss."""
    solver = make_solver(game, Budget(), 42)
    # The table is kept from one position to the next, because openings share most of their trees.
    solver.table.begin(MOST_BITS)

    def value(state, action):
        solver.budget.begin()
        beats = functools.partial(solver._test_root, Stones(*state.words[:2].tolist()), 1 << action)
        return 0 if beats(-1) <= -1 else 1 if beats(0) > 0 else 0.5

    return value


def othello_values(game):
    """Each move's value in discs: exact near the end, and before that from a selective search."""
    options = {"eval": "nn", **load_ladder(game).evaluator_options, "probcut": 1.25}
    search = make_agent(format_spec("alphabeta", options | {"depth": OTHELLO_DEPTH}), game, seed=0)
    perfect = make_agent("perfect", game, seed=0)

    def value(state, action):
        board = state.observation()
        judge = perfect if 64 - board.sum() <= OTHELLO_EXACT_EMPTIES else search
        return judge.analyse(board, np.arange(game.action_count) == action).value

    return value


class Recipe(NamedTuple):
    """`player` plays both sides, after at most `random_plies`. `phases` has each one's plies."""

    player: str
    random_plies: int
    phases: tuple[range, range, range]
    judge: Callable


RECIPES = {
    "connect_four": Recipe(
        "level:n=7", 4, (range(4, 13), range(13, 24), range(24, 40)), connect_four_values
    ),
    "othello": Recipe("level:n=7", 6, (range(6, 21), range(21, 42), range(42, 57)), othello_values),
}


def good_game(game, player, random_plies, rng):
    states, moves = [game.initial_state()], []
    while not (state := states[-1]).is_over:
        if len(moves) < random_plies:
            moves.append(int(rng.choice(state.legal_actions())))
        else:
            moves.append(player.act(state.observation(), state.action_mask()))
        states.append(state.play(moves[-1]))
    return states[:-1], moves


def canonical(game, state):
    symmetries = range(len(game.symmetries))
    return min(game.transform(state.observation(), None, each)[0].tobytes() for each in symmetries)


def choose_positions(game, recipe, count):
    """A game gives each phase at most one new position, in which some move loses something."""
    rng, value = np.random.default_rng(0), recipe.judge(game)
    player = make_agent(recipe.player, game, seed=0)
    chosen, seen = [[] for _ in PHASES], set()
    with Progress("choosing positions", count * len(PHASES)) as progress:
        while min(map(len, chosen)) < count:
            plies = rng.integers(1, recipe.random_plies + 1)
            states, moves = good_game(game, player, plies, rng)
            for found, phase in zip(chosen, recipe.phases, strict=True):
                ply = rng.choice(phase)
                if len(found) == count or ply >= len(states):
                    continue
                state, key = states[ply], canonical(game, states[ply])
                if key in seen or len(actions := state.legal_actions()) < 2:
                    continue
                seen.add(key)
                values, losses = (
                    [value(state, each) for each in actions],
                    np.zeros(game.action_count),
                )
                losses[actions] = max(values) - np.array(values)
                if losses.any():
                    found.append((moves[:ply], losses))
            progress.update(sum(map(len, chosen)))
    return list(itertools.chain.from_iterable(zip(*chosen, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=RECIPES)
    parser.add_argument("file", type=Path)
    parser.add_argument("--positions", type=int, default=POSITIONS_A_PHASE, help="of each phase")
    options = parser.parse_args()
    game = make_game(options.game)
    histories, losses = zip(
        *choose_positions(game, RECIPES[options.game], options.positions), strict=True
    )
    moves = np.array(list(itertools.zip_longest(*histories, fillvalue=NO_MOVE)), np.int16).T
    phases = np.tile(np.arange(len(PHASES), dtype=np.int8), options.positions)
    tensors = {"moves": moves, "losses": np.array(losses, np.float16), "phases": phases}
    FORMAT.save(options.file, tensors, **game.identity.header())


if __name__ == "__main__":
    main()
