"""Mistakes that the shared checks must name in one line."""

import pytest

from plyground import PlygroundError, make_agent, make_game
from plyground.envs.errors import check_list


@pytest.mark.parametrize("unordered", [{1, 2}, frozenset([1]), {1: 0.5}, {1: 0.5}.keys()])
def test_a_set_or_dict_is_no_list(unordered):
    with pytest.raises(PlygroundError, match="values must be a list"):
        check_list("values", unordered)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("alphabeta:game=othello", "no option 'game'"),
        ("alphabeta:weights=~no-such-user/run", "home folder"),
    ],
)
def test_a_mistyped_spec(spec, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_agent(spec, "othello")


def test_another_games_state_is_refused():
    game, finished = make_game("othello"), make_game("tic_tac_toe").initial_state()
    for action in (0, 3, 1, 4, 2):
        finished = finished.play(action)
    for call in (game.score, lambda state: game.perft(2, state)):
        with pytest.raises(PlygroundError, match="state of tic_tac_toe, not of othello"):
            call(finished)
