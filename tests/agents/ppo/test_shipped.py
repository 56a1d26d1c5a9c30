import numpy as np
import pytest
import torch

import plyground
from plyground.agents.ppo.agent import SHIPPED
from tests.conftest import ROOT
from tests.envs.episodes import refused
from tests.manual import run_python


@pytest.mark.parametrize(
    ("game", "opponent", "least"),
    [("connect_four", "tactical", 0.95), ("othello", "random", 0.95), ("isolation", "random", 0.8)],
)
def test_scores_at_board_games(game, opponent, least):
    assert plyground.match(game, "ppo", opponent, games=400, seed=5, workers=1).score >= least


def test_it_plays_tic_tac_toe_and_dice_as_well_as_can_be():
    assert plyground.exploit("tic_tac_toe", "ppo").value == 0
    assert plyground.grade("dice", "ppo").value < 0.01


@pytest.mark.parametrize("partner", ["greedy", "ppo"])
def test_it_collects_coins_and_keeps_clear(partner):
    played = plyground.match("coin_arena", "ppo", partner, games=100, seed=5, workers=1)
    assert played.mean_returns[0] > 190


def test_equal_moves_are_chosen_alike_in_a_batch_of_any_size():
    agent = plyground.make_agent("ppo", "isolation")
    step = plyground.make_batch("isolation", 100, opening_plies=1).reset(0)
    alone = [*map(agent.act, step.observation, step.action_mask)]
    assert agent.act_batch(step.observation, step.action_mask).tolist() == alone


@pytest.mark.parametrize("game", ["tsp", "connect_four:rows=5", "coin_arena:collision_penalty=0"])
def test_other_games_and_options_are_refused(game):
    with refused(f"no ppo network ships for {game}"):
        plyground.make_agent("ppo", game)


def test_they_are_small():
    assert 0 < sum(each.stat().st_size for each in SHIPPED.glob("*.safetensors")) < 4.3e6


def test_making_one_loads_no_torch():
    script = "import plyground, sys; plyground.make_agent('ppo', 'coin_arena')"
    assert run_python("-c", f"{script}; print('torch' in sys.modules)").strip() == "False"


def test_its_first_move_draws_nothing_from_torchs_generator():
    agent, before = plyground.make_agent("ppo", "dice"), torch.get_rng_state()
    start = agent.game.initial_state(0)
    agent.act(start.observation(), start.action_mask())
    assert torch.equal(torch.get_rng_state(), before)


def test_version_1_of_a_centred_network_plays_as_it_did():
    game = plyground.make_game("coin_arena:width=4,height=3")
    agent = plyground.make_agent(f"ppo:path={ROOT}/tests/formats/ppo-centred-v1.safetensors", game)
    state = game.parse_position(".A.#/.6B./....")
    chances = agent.action_probabilities([state.observation(0)], [state.action_mask(0)])
    np.testing.assert_allclose(chances[0], [0.17, 0.251, 0.179, 0.213, 0.187], atol=1e-3)
