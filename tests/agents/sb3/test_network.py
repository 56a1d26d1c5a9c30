"""The views, and the two implementations of the network that reads them."""

import numpy as np
import pytest
import torch

import plyground
from plyground.agents.sb3.features import describe_batch, make_encoder
from plyground.agents.sb3.network import MoveExtractor
from plyground.agents.sb3.player import MoveAgent
from plyground.envs.adapters.spaces import observation_space
from plyground.envs.registry import GAMES

VARIANTS = ["isolation:width=4,height=3", "dice:dice=5,sides=2", "tsp:cities=1", "tsp:cities=7"]
VARIANTS += ["coin_arena:width=3,height=5,walls=9,ticks=20"]


def positions(game, envs=16, steps=70):
    """Observations and masks from random games, to their ends."""
    env = plyground.make_sb3(game, envs, seed=1, workers=1)
    player, observations, seen = plyground.make_agent("random", game, seed=1), env.reset(), []
    for _ in range(steps):
        seen.append((observations, env.action_masks()))
        observations = env.step(player.act_batch(*seen[-1]))[0]
    return [np.concatenate(each) for each in zip(*seen, strict=True)]


def random_network(game, width=32):
    torch.manual_seed(0)
    network = MoveExtractor(observation_space(game), game.spec, width)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return network


def describe(encoder, observations):
    return describe_batch(
        encoder, np.ascontiguousarray(observations).reshape(len(observations), -1)
    )


@pytest.mark.parametrize("spec", [*GAMES, *VARIANTS])
def test_the_compiled_network_agrees_with_torch_on_the_legal_moves(spec):
    game = plyground.make_game(spec)
    observations, masks = (each[::7] for each in positions(game))
    network = random_network(game, width=64)
    with torch.no_grad():
        expected = network(torch.tensor(observations).float())[:, :-1].softmax(1).numpy()
    assert ((expected > 0) == masks).all()
    chances = MoveAgent(game, network.weights(), 1.0).action_probabilities(observations, masks)
    np.testing.assert_allclose(chances, expected, atol=1e-4)


@pytest.mark.parametrize("spec", [*GAMES, *VARIANTS])
def test_a_view_writes_within_its_sizes(spec):
    """Kernels check no bounds, so the features get a margin, which must stay empty."""
    encoder = make_encoder(plyground.make_game(spec))
    sizes = encoder.context_size, encoder.move_size
    encoder.context_size, encoder.move_size = sizes[0] + 8 * (spec[:4] != "dice"), sizes[1] + 8
    features = describe(encoder, positions(spec)[0])
    for rows, size in zip(features[:2], sizes, strict=True):
        assert np.isfinite(rows).all()
        assert not rows[:, size:].any()


@pytest.mark.parametrize("name", ["connect_four", "tic_tac_toe", "othello", "isolation"])
def test_symmetric_positions_get_symmetric_policies(name):
    game = plyground.make_game(name)
    agent = MoveAgent(game, random_network(game).weights(), 1.0)
    observations, masks = (each[::23] for each in positions(game))
    chances = agent.action_probabilities(observations, masks)
    for squares in game.symmetries[1:]:
        cells = observations.reshape(len(masks), len(squares), -1)[:, squares]
        actions = np.append(squares, 64)[: game.action_count]
        images = agent.action_probabilities(cells.reshape(observations.shape), masks[:, actions])
        np.testing.assert_allclose(images, chances[:, actions], atol=1e-5)


def test_connect_fours_view_marks_the_moves_that_win():
    game = plyground.make_game("connect_four")
    observations = positions(game, steps=30)[0]
    features = describe(make_encoder(game), observations)
    states = [game.state_from_observation(each) for each in observations]
    after = [states[row].play(int(move)) for row, move in zip(*features[2:], strict=True)]
    wins = [state.is_over and game.score(state) < 0 for state in after]
    own_threat_at_depth_0 = 35
    assert sum(wins) > 20
    assert (features.moves[:, own_threat_at_depth_0] > 0).tolist() == wins


@pytest.mark.parametrize("name", GAMES)
def test_any_numbers_get_an_allowed_move_or_a_refusal(name):
    game = plyground.make_game(name)
    agent, rng = MoveAgent(game, random_network(game).weights()), np.random.default_rng(0)
    oddities = [0, 1, -1, 100] + [np.nan, np.inf] * (game.observation_dtype == np.float32)
    moved = 0
    for observation, mask in zip(*(each[::9] for each in positions(game)), strict=True):
        observation.flat[rng.integers(observation.size, size=2)] = rng.choice(oddities, 2)
        try:
            assert mask[agent.act(observation, mask)]
            moved += 1
        except plyground.PlygroundError:
            continue
    assert moved > 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cities": 201}, "takes 200 cities, not 201"),
        ({"instance": [[0, 1, 2], [1, 0, 3], [2, 3, 0]]}, "needs coordinates"),
    ],
)
def test_tours_beyond_the_view_are_refused(options, cause):
    with pytest.raises(plyground.PlygroundError, match=cause):
        make_encoder(plyground.make_game("tsp", **options))
