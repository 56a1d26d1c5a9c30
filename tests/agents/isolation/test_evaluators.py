import functools
import json

import pytest

from plyground import make_game
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.isolation.profile import ISOLATION_HEURISTICS
from plyground.envs.isolation.rules import Knights

GAME = make_game("isolation")


@functools.cache
def evaluator(name, game, **options):
    return make_evaluator(name, game, options)


def value(name, moves, seat, game=GAME, **options):
    squares = [game.width * row + column for row, column in moves]
    position = Knights(squares[-2], squares[-1], sum(1 << square for square in squares))
    return evaluator(name, game, **options).evaluate(position, (len(moves) - seat) % 2)


@pytest.mark.reference_data
def test_every_heuristic_matches_the_originals(reference_data):
    path = reference_data.parent / "reference" / "isolation_heuristics.json"
    seen = set()
    for record in json.loads(path.read_text())["positions"]:
        for seat, key in enumerate(["first_player", "second_player"]):
            for name, expected in record[key].items():
                ours, options = (name, {})
                if name == "dd_full_subt":
                    ours, options = "diff_dist_sum", {"w": -0.6}
                found = value(ours, record["moves"], seat, **options)
                assert found == pytest.approx(expected, abs=1e-6), (name, record["moves"], seat)
                seen.add(ours)
    assert seen == set(ISOLATION_HEURISTICS) - {"weighted"}


def test_weights_are_options():
    # The first player has 8 moves from the centre; the second has 2, from 6 steps away.
    moves = [(3, 3), (0, 0)]
    assert value("weighted", moves, 0, k=1.5) == 8 - 1.5 * 2
    assert value("weighted", moves, 1, k=1.5) == 2 - 1.5 * 8
    assert value("diff_dist_sum", moves, 1, w=-2) == -6 - 2 * 6
    assert value("diff_sqdist", moves, 1, w=0.5) == -6 + 0.5 * 18


def test_the_centre_follows_the_board():
    game = make_game("isolation:width=9,height=5")
    assert value("dist_diff", [(2, 4), (0, 0)], 0, game) == 0
    assert value("dist_diff", [(2, 4), (0, 0)], 1, game) == 6


def test_all_heuristics_share_one_compiled_class():
    assert len({type(make_evaluator(name, GAME, {})) for name in ISOLATION_HEURISTICS}) == 1
