import collections
import itertools
import json
import math

import numpy as np
import pytest

import plyground
from plyground.agents.dice.exact import best_score, evaluate_policy
from plyground.agents.dice.value_iteration import value_iteration

ODD = {"dice": 4, "sides": 3, "values": [1, -2, 6], "bias": [0.2, 0.1, 0.7], "penalty": 0.5}


def model_of(**options):
    return plyground.make_game("dice", **options).transition_model()


def naive_transitions(game, faces, action):
    held = [face for die, face in enumerate(faces) if action >> die & 1]
    chances = collections.Counter()
    for roll in itertools.product(range(game.sides), repeat=game.dice - len(held)):
        chances[tuple(sorted([*held, *roll]))] += math.prod(game.bias[face] for face in roll)
    return +chances


def naive_score(game, model, policy):
    """Backward induction over every reroll that is allowed."""
    states = [tuple(faces) for faces in model.faces.tolist()]
    rerolls = range(game.action_count - 1)
    moves = {(s, a): naive_transitions(game, s, a) for s in states for a in rerolls}
    values = dict.fromkeys(states, 0.0)
    for _ in range(game.max_rolls):
        values = {
            state: chances[-1] * payout
            + sum(
                chances[a] * (sum(p * values[s] for s, p in moves[state, a].items()) - game.penalty)
                for a in rerolls
            )
            for state, chances, payout in zip(states, policy, model.payouts, strict=True)
        }
    return sum(p * values[s] for s, p in naive_transitions(game, states[0], 0).items())


@pytest.mark.parametrize("options", [{}, {"dice": 1}, ODD, {"sides": 3, "bias": [0.5, 0, 0.5]}])
def test_the_model_matches_every_roll_written_out(options):
    game = plyground.make_game("dice", **options)
    model = game.transition_model()
    for state, faces in enumerate(model.faces.tolist()):
        assert model.index(model.observations[state]) == state
        for action in range(game.action_count - 1):
            following, chances, reward = model.transitions(state, action)
            found = dict(zip(map(tuple, model.faces[following].tolist()), chances, strict=True))
            assert found == pytest.approx(dict(naive_transitions(game, faces, action)))
            assert reward == -game.penalty
        if model.start[state]:
            shown = game.parse_position(" ".join(str(game.values[face]) for face in faces))
            stop = game.action_count - 1
            assert model.transitions(state, stop)[2] == shown.play(stop).rewards[0]


def test_the_best_score_is_the_known_fraction():
    model = model_of()
    solution = value_iteration(model)
    assert model.start @ solution.values == pytest.approx(103369 / 7744, abs=1e-9)
    assert evaluate_policy(model, solution.actions).score == pytest.approx(103369 / 7744, abs=1e-11)
    assert best_score(model) == pytest.approx(103369 / 7744, abs=1e-11)


@pytest.mark.reference_data
def test_every_reference_variant(reference_data):
    reference = json.loads((reference_data.parent / "reference" / "dice.json").read_text())
    for variant in reference["variants"]:
        model = model_of(**variant["params"])
        solution, rough = value_iteration(model), value_iteration(model, theta=0.1)
        best = pytest.approx(variant["optimal_expected_score"], abs=1e-8)
        assert model.start @ solution.values == best
        assert evaluate_policy(model, solution.actions).score == best
        assert {
            "sweeps": len(rough.changes),
            "policy_expected_score": evaluate_policy(model, rough.actions).score,
        } == pytest.approx(variant["gamma1_theta0p1"], abs=1e-8)
    # The reference lists actions by how many dice they hold.
    order = [0, 1, 2, 4, 3, 5, 6, 7]
    expected = np.array([state["q"] for state in reference["default_states"]])[:, order]
    np.testing.assert_allclose(value_iteration(model_of()).action_values, expected, atol=1e-8)


@pytest.mark.parametrize("max_rolls", [1, 3, 150])
def test_a_random_policy_scores_as_by_backward_induction(max_rolls):
    game = plyground.make_game("dice", **ODD, max_rolls=max_rolls)
    model = game.transition_model()
    policy = np.random.default_rng(0).dirichlet(np.full(16, 0.3), len(model.faces))
    assert evaluate_policy(model, policy).score == pytest.approx(naive_score(game, model, policy))
    assert best_score(model) > naive_score(game, model, policy)


@pytest.mark.parametrize("max_rolls", [200, 10**9])
def test_policies_that_never_or_seldom_stop(max_rolls):
    model = model_of(max_rolls=max_rolls)
    assert evaluate_policy(model, np.zeros(56, int)) == pytest.approx((-max_rolls, max_rolls, 1))
    # Four rolls in 216 pay 18.
    missed = (53 / 54) ** max_rolls
    outcome = evaluate_policy(model, np.where(model.payouts == 18, 7, 0))
    assert outcome == pytest.approx((-35 * (1 - missed), 53 * (1 - missed), missed))


def test_the_agent_plays_its_best_allowed_action():
    game = plyground.make_game("dice")
    agent, seen = plyground.make_agent("value_iteration", game), game.parse_position("1 1 2")
    assert game.format_action(agent.act(seen.observation(), np.ones(8))) == "hhr"
    assert game.format_action(agent.act(seen.observation(), np.arange(8) != 3)) == "hhh"
    myopic = plyground.make_agent("value_iteration:gamma=0", game)
    assert myopic.act(seen.observation(), np.ones(8)) == 7
    for observation in (np.zeros((3, 6)), np.ones((3, 6)), seen.observation()[::-1]):
        with pytest.raises(plyground.PlygroundError, match="impossible"):
            agent.act(observation, np.ones(8))


def test_rounding_does_not_keep_a_large_game_from_settling():
    model = model_of(sides=100)
    solution = value_iteration(model)
    assert len(solution.changes) < 200
    np.testing.assert_allclose(solution.values, solution.action_values.max(axis=1), atol=1e-6)


def test_free_rerolls_still_stop_at_the_top():
    model = model_of(penalty=0)
    assert evaluate_policy(model, value_iteration(model).actions).score == pytest.approx(18)


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("value_iteration:gamma=1.5", "dice", "gamma must be"),
        ("value_iteration:theta=0", "dice", "theta must be"),
        ("value_iteration", "dice:dice=10,sides=20", "the exact model holds at most"),
        ("value_iteration", "othello", "does not suit othello"),
    ],
)
def test_bad_input(spec, game, cause):
    with pytest.raises(plyground.PlygroundError, match=cause):
        plyground.make_agent(spec, game)


@pytest.mark.parametrize("policy", [np.full(56, 8), np.zeros(55, int), np.ones((56, 8))])
def test_a_malformed_policy_is_refused(policy):
    with pytest.raises(plyground.PlygroundError, match="a policy is 56 actions"):
        evaluate_policy(model_of(), policy)


def test_best_at_dice_is_optimal_with_any_options():
    assert plyground.grade("dice:sides=4,penalty=0.5", "best:time=1").value == 0
