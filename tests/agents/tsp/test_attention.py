"""The tour policy: its kernels against plain torch, and the agent in each place that it plays."""

import copy
import pickle

import numpy as np
import pytest
import torch

import plyground
from plyground import PlygroundError
from plyground.agents.tsp.attention.agent import FORMAT, load_weights
from plyground.agents.tsp.attention.gradient import make_gradient
from plyground.agents.tsp.attention.network import new_weights
from plyground.agents.tsp.attention.tokens import make_tokens
from plyground.agents.tsp.planner import solve_each
from plyground.agents.tsp.solve import play_episode
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.instance import Instance, instance_on_the_globe
from tests.agents.tsp.instances import KINDS, edges, random_instance
from tests.conftest import ROOT

STORED = ROOT / "tests" / "formats" / "tsp_policy-run-v1"


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random((*shape, 2))


def plain_log_shares(features, pairs, embedding, matrices, slopes):
    """(from, to), as docs/formats/runs.md gives it."""

    def norm(rows):
        return rows / (rows.square().mean(1, keepdim=True) + 1e-6).sqrt()

    def heads(rows):
        return rows.reshape(len(rows), -1, 16).transpose(0, 1)

    hidden = features @ embedding
    for layer, slope in enumerate(slopes):
        query, key, *rest = matrices[8 * layer : 8 * layer + 8]
        scores = heads(norm(hidden) @ query) @ heads(norm(hidden) @ key).mT / 4
        scores = scores + 5 * torch.einsum("hc,ckq->hqk", slope, pairs)
        if not rest:
            return scores[0].log_softmax(1)
        value, merge, *mlp = rest
        shares = scores.softmax(2)
        means = torch.einsum("hqk,ckq->hqc", shares, pairs[:2])
        mixed = shares @ heads(norm(hidden) @ value) + torch.nn.functional.pad(means, (0, 14))
        hidden = hidden + mixed.transpose(0, 1).flatten(1) @ merge
        hidden = hidden + (norm(hidden) @ torch.cat(mlp[:2], 1)).relu() ** 2 @ torch.cat(mlp[2:])


@pytest.mark.parametrize(("width", "depth"), [(16, 1), (48, 2), (112, 1)])
def test_the_loss_and_its_gradient_agree_with_torch(width, depth):
    rng = np.random.default_rng(width)
    weights = new_weights(width, depth, rng)
    for each in weights:
        each += rng.normal(0, 0.05, each.shape)
    gradient = make_gradient(weights, weights.matrices.transpose(0, 2, 1).copy(), 90)
    tokens, stops = gradient.network.tokens, uniform(90)
    # The long paths come first, so that the short ones meet what those left behind.
    for start, size, direction in ((5, 91, 1), (80, 33, 1), (3, 32, -1), (0, 13, 1), (7, 3, -1)):
        loss = gradient.add_paths(stops, np.array([[0, 90, start, size, direction]]))
        count, token_of = tokens.count, tokens.token_of[:size]
        seen = tokens.features[:count], tokens.pairs[:, :count, :count]
        inputs = [torch.tensor(each, dtype=torch.float64) for each in (*seen, *weights)]
        steps = plain_log_shares(*(each.requires_grad_() for each in inputs))
        steps = steps[token_of[:-1], token_of[1:]][np.diff(token_of) != 0]
        (-steps[0] - 0.15 * steps[1:].sum()).backward()
        assert loss == pytest.approx(-steps[0].item(), rel=2e-3, abs=1e-4)
        for name, each in zip(weights._fields, inputs[2:], strict=True):
            wanted = each.grad.numpy()
            assert np.abs(getattr(gradient, name) - wanted).max() < 2e-3 * np.abs(wanted).max()


@pytest.mark.parametrize("size", [3, 20, 32, 33, 500])
def test_tokens_hold_the_nearest_cities_and_ignore_place_unit_turn_mirror_and_order(size):
    path, tokens = uniform(size, seed=size), make_tokens(size)
    tokens.look(path)
    count, near = tokens.count, size - 2 if size <= 32 else 18
    assert count == min(size, 32)
    radii = np.linalg.norm(path - path[0], axis=1)
    assert list(tokens.nearest[2 : 2 + near]) == list(1 + np.argsort(radii[1:-1])[:near])
    for token in range(count):
        members = np.flatnonzero(tokens.token_of[:size] == token)
        assert tokens.nearest[token] == members[radii[members].argmin()]
    features, pairs = tokens.features[:count].copy(), tokens.pairs[:, :count, :count].copy()
    order = [0, *range(size - 2, 0, -1), size - 1]
    for unit in (1e-25, 1e14):
        tokens.look((path[order] @ [[0.6, 0.8], [0.8, -0.6]] + 3) * unit)
        assert tokens.features[:count] == pytest.approx(features, abs=2e-3)
        assert tokens.pairs[:, :count, :count] == pytest.approx(pairs, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS[:5])
@pytest.mark.parametrize("spec", ["attention", "attention:rounds=2"])
def test_the_env_gets_the_tour_that_solve_tour_gives_at_any_size(spec, kind):
    for cities in (1, 2, 3, 4, 5, 33, 70):
        game = plyground.make_game("tsp", instance=random_instance(kind, cities, cities))
        _, played = play_episode(game, plyground.make_agent(spec, game), 0)
        assert edges(played) == edges(plyground.solve_tour(game, spec).tour)


@pytest.mark.parametrize("spec", ["attention", "attention:rounds=3"])
def test_it_finishes_any_partial_tour_well_and_keeps_to_the_mask(spec):
    game = plyground.make_game("tsp", instance=uniform(30))
    lengths = []
    for name in (spec, "perfect"):
        agent, state = plyground.make_agent(name, game, 0), game.parse_position("7 3 20 11")
        mask = state.action_mask().copy()
        mask[agent.act(state.observation(), mask)] = 0
        assert mask[agent.act(state.observation(), mask)]
        while not state.is_over:
            state = state.play(agent.act(state.observation(), state.action_mask()))
        lengths.append(game.instance.tour_length(game.tour(state)))
    assert lengths[0] < 1.03 * lengths[1]


def test_a_row_of_a_batch_gets_the_move_that_it_would_get_alone_or_from_a_copy():
    batch = plyground.make_batch("tsp:cities=40", 6, seed=0)
    agent, step = plyground.make_agent("attention", batch.game), batch.reset()
    copies = agent.clone(), pickle.loads(pickle.dumps(agent))
    for stop in range(40):
        actions = agent.act_batch(step.observation, step.action_mask)
        alone = map(copies[stop % 2].act, step.observation[::-1], step.action_mask[::-1])
        assert list(alone) == list(actions[::-1])
        step = batch.step(actions)


def test_rounds_only_ever_shorten_the_tour_and_follow_the_seed():
    points = uniform(150, seed=1)
    found = [plyground.solve_tour(points, f"attention:rounds={n}") for n in (0, 1, 4, 12, 12)]
    lengths = [each.length for each in found]
    assert lengths == sorted(lengths, reverse=True)
    assert lengths[-1] < lengths[0]
    assert found[-1].tour == found[-2].tour


def test_the_shipped_policy_is_near_the_shortest_tours():
    graded = plyground.grade(plyground.make_game("tsp", instance=uniform(40, 30)), "attention")
    assert 0 <= graded.value < 0.015


@pytest.mark.parametrize("spec", ["attention:rounds=1", "ga:generations=1"])
def test_a_set_gets_the_same_tours_on_any_number_of_threads(spec):
    instances = [Instance(each, EXACT) for each in uniform(9, 60)]
    agent = plyground.make_agent(spec, "tsp:cities=60")
    wanted = [plyground.solve_tour(each, spec, seed=n).tour for n, each in enumerate(instances)]
    for workers in (1, 4):
        tours = solve_each(copy.copy(agent), instances.__getitem__, range(9), workers)
        assert [each.tolist() for each in tours] == wanted


@pytest.mark.parametrize(("longitude", "latitude"), [(170, 0), (-180, 78), (0, -60)])
def test_places_on_the_earth_keep_their_shape_over_the_date_line_and_near_a_pole(
    longitude, latitude
):
    degrees = uniform(60) * [360 if latitude == 78 else 20, 12] + [longitude, latitude]
    degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
    instance = instance_on_the_globe(degrees, "", None)
    ours, best = (plyground.solve_tour(instance, spec).length for spec in ("attention", "ga"))
    assert ours < 1.06 * best


@pytest.mark.parametrize(
    ("instance", "spec", "cause"),
    [
        (np.ones((5, 5)), "attention", "this instance is a matrix of distances"),
        (Instance(np.eye(3), EXACT), "attention:rounds=1", "these cities are in space"),
        (uniform(5), "attention:rounds=-1", "rounds"),
        (uniform(5), "attention:path=nowhere", "nowhere does not exist"),
    ],
)
def test_bad_input_names_its_cause(instance, spec, cause):
    with pytest.raises(PlygroundError, match=cause):
        plyground.solve_tour(instance, spec)


@pytest.mark.parametrize(
    ("city", "column", "value", "cause"),
    [
        (2, 0, np.nan, "not finite"),
        (2, 3, 1, "impossible"),
        (0, 4, 0, "impossible"),
        (slice(None), 2, 1, "the game is over"),
    ],
)
def test_a_position_without_a_move_is_refused(city, column, value, cause):
    agent = plyground.make_agent("attention", "tsp:cities=5")
    state = agent.game.initial_state(0).play(0).play(1)
    observation = state.observation().copy()
    observation[city, column] = value
    with pytest.raises(PlygroundError, match=cause):
        agent.act(observation, state.action_mask())
    with pytest.raises(PlygroundError, match="must be numbers of shape"):
        agent.act(observation[1:], state.action_mask())


@pytest.mark.parametrize("name", ["embedding", "matrices", "slopes"])
def test_weights_of_another_shape_are_refused(name, tmp_path):
    weights, path = load_weights(STORED / "model.safetensors")._asdict(), tmp_path / "w"
    for damaged in (weights[name][:-1], weights[name][:, :0], weights[name] * np.nan):
        FORMAT.save(path, weights | {name: damaged})
        with pytest.raises(PlygroundError, match="is damaged"):
            load_weights(path)
