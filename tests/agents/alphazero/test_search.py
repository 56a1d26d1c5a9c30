import functools
import pickle

import numpy as np
import pytest
import torch

import plyground
from plyground import NetworkAgent, PlygroundError
from tests.agents.alphazero.games import (
    Gamble,
    Stuck,
    Takeaway,
    Tolls,
    action_values,
    blank,
    mistakes,
    oracle,
    unfinished_states,
)

GAME = plyground.make_game("tic_tac_toe")
START = GAME.initial_state()
ROOTS = pytest.mark.parametrize("root", ["gumbel", "puct"])


@functools.cache
def every_state():
    return unfinished_states(START)


def after(*actions):
    return functools.reduce(type(START).play, actions, START)


def views(states):
    return np.array([s.observation() for s in states]), np.array([s.action_mask() for s in states])


def opinionated(boards, masks):
    """Arbitrary, but the same for the same board."""
    outputs = boards.reshape(-1, 18) @ np.random.default_rng(0).integers(-3, 4, (18, 10)) / 4
    return outputs[:, :9], np.tanh(outputs[:, 9] / 4)


class Normed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        layers = torch.nn.Linear(18, 10), torch.nn.BatchNorm1d(10), torch.nn.Dropout()
        self.layers = torch.nn.Sequential(*layers)

    def forward(self, observations, action_masks):
        outputs = self.layers(observations.flatten(1))
        return outputs[:, :9].masked_fill(~action_masks, -torch.inf), outputs[:, 9:].tanh()


@pytest.mark.parametrize(("root", "simulations"), [("gumbel", 9), ("gumbel", 40), ("puct", 60)])
def test_with_an_oracle_it_plays_perfectly(root, simulations):
    states = every_state()
    agent = NetworkAgent(oracle(states), GAME, simulations, root=root)
    assert (len(states), mistakes(states, agent.act_batch(*views(states)))) == (4520, 0)


@ROOTS
def test_it_proves_wins_draws_and_losses_whatever_the_network_says(root):
    states = [each for each in every_state() if len(each.legal_actions()) <= 4]
    found = NetworkAgent(opinionated, GAME, 5000, root=root).search(states[::7])
    exact = [max(action_values(each).values()) for each in states[::7]]
    assert found.proven.all()
    assert (found.values.tolist(), set(exact)) == (exact, {-1, 0, 1})
    assert mistakes(states[::7], found.actions) == 0


@ROOTS
@pytest.mark.parametrize("game", [Takeaway(), Tolls()], ids=["wins", "points"])
def test_the_sign_holds_across_a_repeated_turn(game, root):
    states = unfinished_states(game.initial_state())
    agent = NetworkAgent(blank, game, 3000, root=root)
    found = agent.search(states)
    exact = [max(action_values(each).values()) for each in states]
    assert found.values == pytest.approx(exact, abs=1e-4)
    assert mistakes(states, found.actions) == 0


def test_the_networks_value_keeps_its_sign_across_a_repeated_turn():
    agent = NetworkAgent(lambda _, masks: (0.0 * masks, np.full(len(masks), 0.5)), Takeaway(), 3)
    found = agent.search([Takeaway().initial_state()])
    assert found.action_values[0, [0, 33, 69]].tolist() == [-0.5, 0.5, -0.5]


@pytest.mark.slow
def test_the_sign_holds_across_a_pass():
    game = plyground.make_game("othello:size=4")
    states = [s for s in unfinished_states(game.initial_state()) if s.observation().sum() > 11]
    states = [s for s in states if any(s.play(a).legal_actions() == [16] for a in action_values(s))]
    found = NetworkAgent(blank, game, 2000).search(*views(states[:300]))
    assert found.values.tolist() == [max(action_values(each).values()) for each in states[:300]]
    assert {-1, 1} <= set(found.values.tolist())


@pytest.mark.slow
@ROOTS
def test_chance_is_averaged_and_never_proven(root):
    found = NetworkAgent(blank, Gamble(), 2000, root=root).search([Gamble().initial_state(0)] * 8)
    assert (found.actions.tolist(), found.proven.any()) == ([2] * 8, False)
    assert found.action_values[:, 2] == pytest.approx([0.4] * 8, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        "isolation:width=4,height=4",
        "tic_tac_toe:rows=9,columns=9,connect=3",
        "python:class=examples.hex.Hex,size=4",
        "openspiel:name=dots_and_boxes",
    ],
)
def test_it_plays_any_game_that_searches_take(spec):
    result = plyground.match(spec, NetworkAgent(blank, spec, 300), "random", games=40, seed=0)
    assert (result.interval[0] > 0.5, list(result.forfeits)) == (True, [])


@ROOTS
@pytest.mark.parametrize("legal_logit", [-1e30, -np.inf])
def test_all_of_the_prior_on_illegal_moves_leaves_an_even_one(root, legal_logit):
    def perverse(boards, masks):
        return np.where(masks, legal_logit, 100.0), np.zeros(len(masks))

    state = after(0, 4)
    alone, searched = (NetworkAgent(perverse, GAME, n, root=root).search([state]) for n in (0, 30))
    assert alone.policy[0] == pytest.approx(state.action_mask() / 7)
    assert searched.policy[0] @ state.action_mask() == pytest.approx(1)
    assert (searched.visits.sum(), searched.visits[0, [0, 4]].tolist()) == (30, [0, 0])
    assert np.isnan(searched.action_values[0, [0, 4]]).all()


def test_a_module_searches_in_evaluation_mode_and_is_left_as_it_was():
    network = Normed()
    network.layers[2].eval()
    agent, states = NetworkAgent(network, GAME, 16, leaves=1), every_state()[:20]
    together, alone = agent.search(states), agent.search(states[:1])
    assert together.values[0] == pytest.approx(alone.values[0], abs=1e-5)
    assert network.layers[1].num_batches_tracked == 0
    assert [each.training for each in network.layers] == [True, True, False]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_a_module_gets_its_own_kind_of_numbers(dtype):
    assert NetworkAgent(Normed().to(dtype), GAME, 8).act(after(0, 3, 1, 4)) == 2


@ROOTS
def test_every_search_of_a_root_draws_fresh_noise(root):
    agent, states = NetworkAgent(opinionated, GAME, 6, root=root, seed=0), [START] * 50
    first, second = (agent.search(states, explore=True) for _ in range(2))
    assert len({each.tobytes() for each in first.visits}) > 1
    assert not np.array_equal(first.visits, second.visits)
    seeded = (agent.search(states, seeds=range(50), explore=True).actions for _ in range(2))
    assert np.array_equal(*seeded)
    assert len(set(agent.search(states).actions.tolist())) == 1


@ROOTS
@pytest.mark.parametrize("temperature", [1e-300, 1e-9])
def test_a_tiny_temperature_plays_the_best_move(root, temperature):
    states = every_state()[:200]
    found = NetworkAgent(opinionated, GAME, 30, root=root, temperature=temperature).search(states)
    assert found.policy[np.arange(200), found.actions] == pytest.approx(found.policy.max(axis=1))


def test_a_temperature_draws_from_the_sharpened_policy():
    found = NetworkAgent(opinionated, GAME, 0, temperature=0.5, seed=0).search([after(4)] * 5000)
    wanted = found.policy[0] ** 2 / (found.policy[0] ** 2).sum()
    assert np.bincount(found.actions, minlength=9) / 5000 == pytest.approx(wanted, abs=0.025)


@ROOTS
def test_many_games_share_a_call_and_one_game_sends_several_leaves(root):
    calls = []
    agent = NetworkAgent(lambda *a: calls.append(len(a[0])) or blank(*a), GAME, 128, root=root)
    agent.search([START] * 10)
    assert (set(calls), len(calls) <= 129) == ({10}, True)
    calls.clear()
    assert agent.search([START]).visits.sum() == 128
    assert len(calls) < 64


def test_a_move_does_not_depend_on_the_rest_of_its_batch():
    agent = NetworkAgent(opinionated, GAME, 100, temperature=1)
    boards, masks = views(every_state()[:40])
    singly = [agent.act_batch(boards[[row]], masks[[row]], [row])[0] for row in range(40)]
    for twin in (agent, agent.clone(), pickle.loads(pickle.dumps(agent))):
        assert twin.act_batch(boards, masks, range(40)).tolist() == singly


def test_a_batch_its_states_and_its_observations_give_one_result():
    agent, batch = NetworkAgent(opinionated, GAME, 20), plyground.make_batch(GAME, 9)
    batch.reset(0)
    step = batch.step(np.arange(9))
    policy = agent.search(batch).policy
    assert np.array_equal(policy, agent.search(step.observation, step.action_mask).policy)
    assert np.array_equal(policy, agent.search([batch.game_state(k) for k in range(9)]).policy)
    state = batch.game_state()
    assert np.array_equal(agent.search(state).policy, agent.search([state]).policy)


def test_the_mask_narrows_the_choice():
    state = after(0, 3, 1, 4)
    assert NetworkAgent(blank, GAME, 50).act(state.observation(), np.arange(9) == 8) == 8


def test_a_game_in_python_has_it_as_an_entrant():
    agent = NetworkAgent(blank, Takeaway(), 200)
    assert plyground.match(Takeaway(), agent, "random", games=40, seed=0).interval[0] > 0.5


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.zeros((2, 9)), r"must return \(logits, values\), not ndarray"),
        ((np.zeros((2, 8)), np.zeros(2)), r"logits must have shape \(2, 9\), not \(2, 8\)"),
        ((np.zeros((2, 9)), np.zeros((2, 3))), r"values must have shape \(2,\), not \(2, 3\)"),
        ((np.zeros((2, 9)), None), "values must hold numbers, not None"),
        ((np.full((2, 9), np.nan), np.zeros(2)), "a logit of NaN"),
        ((np.full((2, 9), np.inf), np.zeros(2)), "a logit of inf"),
        ((np.zeros((2, 9)), [0, np.nan]), "a value of NaN"),
        ((np.zeros((2, 9)), [0, -1.5]), r"a value of -1.5; values must be in \[-1, 1\]"),
    ],
)
def test_a_faulty_network_gets_one_line_and_the_agent_survives(answer, cause):
    agent = NetworkAgent(lambda *_: answer, GAME, 8)
    with pytest.raises(PlygroundError, match=cause):
        agent.search([START] * 2)
    agent.network = blank
    assert agent.search([START] * 2).visits.sum() == 16


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: NetworkAgent(Normed, GAME), "a network is a torch module or a function"),
        (lambda _: NetworkAgent(blank, "dice"), "not a game of two players"),
        (lambda _: NetworkAgent(blank, GAME, -1), "simulations must be"),
        (lambda _: NetworkAgent(blank, GAME, root="uct"), "unknown root"),
        (lambda _: NetworkAgent(blank, GAME, 10**6).search([START] * 10**4), "GB of memory"),
        (lambda _: NetworkAgent(blank, Takeaway()).search(np.zeros((1, 2, 16))), "give it a"),
        (lambda agent: agent.search(np.zeros((1, 9))), r"shape \(3, 3, 2\)"),
        (lambda agent: agent.search(np.ones((2, 3, 3, 2))), "in row 0: the position is impossible"),
        (lambda agent: agent.search([after(0, 3, 1, 4, 2)]), "the game is over"),
        (lambda agent: agent.search([START], np.zeros((1, 9))), "allows no legal action"),
        (lambda agent: agent.search([START], seeds=[1, 2]), "as many action masks and seeds"),
        (lambda agent: agent.search([Takeaway().initial_state()]), "a state of"),
        (lambda agent: agent.search(plyground.make_batch(Takeaway())), "a batch of"),
    ],
)
def test_bad_input_gets_one_line(call, cause):
    with pytest.raises(PlygroundError, match=cause):
        call(NetworkAgent(blank, GAME, 8))


def test_faulty_rules_that_leave_no_move_do_not_crash_the_search():
    game = Stuck()
    found = NetworkAgent(blank, game, 8, reward_scale=1).search([game.initial_state()])
    assert found.visits.min() >= 1
