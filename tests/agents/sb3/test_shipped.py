"""The shipped policies. They also guard the views, whose features they were trained on."""

import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.sb3.agent import SHIPPED
from plyground.agents.sb3.weights import FORMAT
from tests.agents.sb3.test_network import positions
from tests.manual import run_python


@pytest.mark.parametrize(
    ("game", "opponent", "least"),
    [
        ("connect_four", "tactical", 0.97),
        ("connect_four", "mcts:simulations=100", 0.85),
        ("othello", "random", 0.95),
        ("isolation", "random", 0.9),
    ],
)
def test_scores_at_board_games(game, opponent, least):
    assert plyground.match(game, "sb3", opponent, games=1000, seed=5).score >= least
    options = FORMAT.load(SHIPPED / f"{game}.safetensors")[1]["options"]
    assert (options["opponents"], options["self_play"]) == ([], 1)


def test_no_line_of_play_beats_it_at_tic_tac_toe():
    game = plyground.make_game("tic_tac_toe")
    agent = plyground.make_agent("sb3", game)

    def worst(state, seat):
        if state.is_over:
            return state.rewards[seat]
        if state.player == seat:
            return worst(state.play(agent.act(state.observation(), state.action_mask())), seat)
        return min(worst(state.play(action), seat) for action in state.legal_actions())

    assert [worst(game.initial_state(), seat) for seat in (0, 1)] == [0, 0]


def test_at_dice_it_is_near_the_known_optimum():
    grade = plyground.grade("dice", "sb3")
    assert grade.exact
    assert grade.details["score"] == pytest.approx(103369 / 7744, abs=0.005)


def test_it_collects_coins_and_keeps_clear_of_greedy():
    assert plyground.match("coin_arena", "sb3", "greedy", games=200, seed=5).mean_returns[0] > 200


def test_a_mask_narrower_than_the_rules_is_kept():
    observations, masks = positions("connect_four", steps=4)
    agent = plyground.make_agent("sb3", "connect_four")
    best = agent.act_batch(observations, masks)
    masks[range(len(masks)), best] = 0
    assert masks[range(len(masks)), agent.act_batch(observations, masks)].all()
    with pytest.raises(PlygroundError, match="the position is impossible"):
        agent.act(observations[0] * 0 + [1, 0], masks[0])


def test_other_options_are_refused_by_name():
    with pytest.raises(PlygroundError, match="trained for isolation, not for isolation:width=5"):
        plyground.make_agent("sb3", "isolation:width=5")


def test_playing_loads_no_torch():
    script = "import plyground, sys; plyground.match('dice', 'sb3', 'random', games=2, workers=1)"
    assert run_python("-c", f"{script}; print('torch' in sys.modules)").strip() == "False"
