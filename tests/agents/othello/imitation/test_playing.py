"""The shipped model as an agent, as an evaluator and as priors."""

import pickle

import numpy as np
import pytest

from plyground import PlygroundError, make_agent, match
from plyground.agents.othello.imitation.predictor import load_predictor, log_chances
from plyground.agents.othello.imitation.weights import SHIPPED_MODEL
from plyground.support.spec import format_spec
from tests.agents.othello.archive.samples import GAME, PASS, bitboards
from tests.positions import random_state, view

STATES = [random_state(GAME, plies, plies) for plies in range(6, 50, 3)]
MUST_PASS = GAME.parse_position("d3c3b3b2f5a3a1c1")
GUIDED = ["mcts:eval=imitation", "prefer:eval=imitation"]


def chances(state):
    return np.exp(log_chances(load_predictor(), np.array([bitboards(state)]))[0])


def test_it_plays_the_likeliest_move_that_the_mask_allows():
    agent = make_agent("imitation", GAME)
    for state in STATES:
        observation, mask = view(state)
        for expected in np.argsort(-chances(state))[: min(mask.sum(), 2)]:
            assert agent.act(observation, mask) == expected
            mask[expected] = 0
    assert agent.act(*view(MUST_PASS)) == PASS


@pytest.mark.parametrize("temperature", [0, 1, 3])
def test_a_temperature_draws_moves_as_often_as_the_agent_declares(temperature):
    agent, state = make_agent(f"imitation:temperature={temperature}", GAME), STATES[1]
    observations, masks = map(np.array, zip(view(state), view(MUST_PASS), strict=True))
    declared, passing = agent.action_probabilities(observations, masks)
    odds = (
        chances(state) ** (1 / temperature)
        if temperature
        else chances(state) == max(chances(state))
    )
    assert declared[:PASS] == pytest.approx(odds / odds.sum(), abs=1e-5)
    assert passing[PASS] == 1
    drawn = agent.act_batch(observations[[0] * 2000], masks[[0] * 2000], range(2000))
    assert np.bincount(drawn, minlength=65) / 2000 == pytest.approx(declared, abs=0.04)


@pytest.mark.slow
def test_without_search_it_beats_the_classic_evaluator_at_two_plies():
    assert match(GAME, "imitation", "alphabeta:depth=2,eval=classic", games=60).score > 0.75


@pytest.mark.slow
def test_its_evaluator_beats_the_classic_one():
    ours, theirs = (f"alphabeta:depth=2,eval={name}" for name in ("imitation", "classic"))
    assert match(GAME, ours, theirs, games=60).score > 0.75


def test_mcts_tries_the_likeliest_move_first():
    agent = make_agent(f"{GUIDED[0]},simulations=1", GAME)
    assert [agent.act(*view(s)) for s in STATES] == [chances(s).argmax() for s in STATES]


@pytest.mark.slow
def test_a_cold_prefer_search_expands_the_likeliest_move_first():
    agent = make_agent(f"{GUIDED[1]},nodes=60,temperature=0.001", GAME)
    for state in STATES[:10]:
        agent.act(*view(state))
        children = agent.policy.tree.nodes[1 : 1 + len(state.legal_actions())]
        assert children["action"][children["children"] > 0].tolist() == [chances(state).argmax()]


@pytest.mark.parametrize("search", GUIDED)
def test_a_guided_search_repeats_itself_and_is_exact_at_the_end(search):
    agent = make_agent(f"{search},nodes=200", GAME, seed=0)
    found = [agent.analyse(*view(state)) for state in [*STATES, MUST_PASS]]
    assert found[-1].action == PASS
    for twin in (agent, agent.clone(), pickle.loads(pickle.dumps(agent))):
        assert [twin.analyse(*view(state)) for state in STATES[::-1]] == found[-2::-1]
    agent, lookahead = make_agent(f"{search},nodes=5000", GAME), load_predictor().reader.lookahead
    scale = np.sign if "mcts" in search else float
    for state in (random_state(GAME, 54, seed) for seed in range(8)):
        lookahead.evaluate_moves(*bitboards(state))
        if PASS not in state.legal_actions():
            assert agent.analyse(*view(state)).value == scale(lookahead.best)


@pytest.mark.parametrize("search", ["mcts", "prefer"])
def test_priors_come_with_the_evaluator_or_by_name(search):
    def is_guided(**options):
        return hasattr(make_agent(format_spec(search, options), GAME).policy, "priors")

    assert is_guided(eval="imitation", weights=SHIPPED_MODEL)
    assert is_guided(eval="classic", priors="Imitation")
    assert is_guided(priors=SHIPPED_MODEL)
    assert not is_guided(eval="imitation", priors="none")
    assert not is_guided(eval="classic")


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("imitation", "connect_four", "does not suit connect_four"),
        ("imitation:temperature=-1", "othello", "temperature must be"),
        ("imitation:path=nowhere", "othello", "nowhere does not exist"),
        ("mcts:priors=imitation", "isolation", "isolation has none"),
        ("prefer:priors=imitate", "othello", "priors must be imitation, none or the path"),
    ],
)
def test_a_bad_spec_gets_one_line(spec, game, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_agent(spec, game)
