"""Mistakes that the shared checks must name in one line."""

import gymnasium
import pytest

from plyground import PlygroundError, make, make_agent, make_game
from plyground.support.errors import check_list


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


@pytest.mark.parametrize(
    ("spec", "other"), [("dice", "dice:dice=1"), ("tsp:cities=9", "tsp:cities=3"), ("dice", "tsp")]
)
def test_a_game_refuses_to_show_another_games_state(spec, other):
    game, state = make_game(spec), make_game(other).initial_state(0)
    for show in (game.format_state, game.picture):
        with pytest.raises(PlygroundError, match=f"a state of {other}"):
            show(state)


def test_a_loop_over_agents_before_reset_is_an_error_and_not_an_empty_game():
    with pytest.raises(PlygroundError, match="call reset"):
        make("tic_tac_toe").agent_iter()


@pytest.mark.parametrize("mode", ["SAME_STEP", "same_step", "SameStep"])
def test_an_autoreset_mode_can_be_named_as_the_manual_writes_it(mode):
    env = gymnasium.make_vec("plyground/TicTacToe-v0", 2, autoreset_mode=mode)
    assert env.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode.SAME_STEP
