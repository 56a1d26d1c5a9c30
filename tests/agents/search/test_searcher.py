"""What every search promises, whichever it is."""

import pickle
import signal
import threading

import numpy as np
import pytest

from plyground import PlygroundError, make_agent, make_game, match
from plyground.agents.search import mcts, prefer
from plyground.agents.search.prefer import make_heap
from tests.positions import random_state, view

SEARCHES = ["minimax", "alphabeta", "mtdf", "prefer", "mcts"]
GAME = make_game("isolation")
STATES = [random_state(GAME, plies, plies) for plies in range(20)]
every_search = pytest.mark.parametrize("search", SEARCHES)


@every_search
def test_a_result_depends_on_the_position_and_seed_alone(search):
    spec = f"{search}:nodes=1500"
    fresh = [make_agent(spec, GAME, seed=3).analyse(*view(state)) for state in STATES]
    agent = make_agent(spec, GAME, seed=3)
    # More searches than the table has ages.
    for index in np.random.default_rng(0).integers(len(STATES), size=300):
        assert agent.analyse(*view(STATES[index])) == fresh[index]
    for twin in (agent.clone(), pickle.loads(pickle.dumps(agent))):
        assert [twin.analyse(*view(state)) for state in STATES] == fresh


@every_search
def test_a_batch_equals_single_calls(search):
    spec = f"{search}:nodes=300"
    observations, masks = map(np.array, zip(*map(view, STATES), strict=True))
    batch = make_agent(spec, GAME).act_batch(observations, masks, seeds=range(len(STATES)))
    singles = [make_agent(spec, GAME, seed).act(*view(state)) for seed, state in enumerate(STATES)]
    assert batch.tolist() == singles


@every_search
@pytest.mark.parametrize("budget", ["nodes=1", "nodes=7", "nodes=50", "nodes=5001", "time=1e-9"])
def test_any_budget_gives_a_legal_line_and_is_never_exceeded(search, budget):
    agent = make_agent(f"{search}:{budget}", GAME, seed=0)
    for state in STATES:
        found = agent.analyse(*view(state))
        assert found.nodes <= float(budget.partition("=")[2])
        for action in found.line:
            state = state.play(action)


@every_search
def test_the_seed_breaks_ties_and_the_mask_limits_the_choice(search):
    observation, mask = view(STATES[0])
    mask[4:] = 0
    agent = make_agent(f"{search}:nodes=1", GAME)
    assert set(agent.act_batch([observation] * 50, [mask] * 50, range(50))) == {0, 1, 2, 3}


@every_search
def test_ctrl_c_stops_a_search_and_leaves_it_usable(search):
    agent = make_agent(f"{search}:time=100", GAME, seed=0)
    agent.prepare()
    interrupt = threading.Timer(0.02, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            interrupt.start()
            agent.act(*view(STATES[0]))
    finally:
        interrupt.join()
        signal.signal(signal.SIGINT, previous)
    late = random_state(GAME, 30, seed=0)
    assert agent.act(*view(late)) in late.legal_actions()


@every_search
def test_beats_the_tactical_agent(search):
    assert match(GAME, f"{search}:nodes=2000", "tactical", games=100, workers=1).score > 0.75


def test_the_connect_four_evaluator_beats_playouts_of_far_more_work():
    played = match("connect_four", "alphabeta:depth=4", "mcts:simulations=200", games=98, workers=1)
    assert played.score > 0.65


@pytest.mark.parametrize("module", [mcts, prefer])
def test_a_full_tree_stops_growing(module, monkeypatch):
    monkeypatch.setattr(module, "MOST_NODES", 500)
    spec = "mcts:simulations=5000" if module is mcts else "prefer:depth=20"
    agent = make_agent(spec, GAME, seed=0)
    assert agent.act(*view(STATES[2])) in STATES[2].legal_actions()
    assert 400 < agent.policy.tree.size <= len(agent.policy.tree.nodes) < 600


def test_the_heap_pops_in_order():
    priorities = np.random.default_rng(0).permutation(200).astype(float)
    heap = make_heap(200)
    for node, priority in enumerate(priorities):
        heap.push(node, priority)
    assert [heap.pop()[0] for _ in priorities] == np.argsort(-priorities).tolist()


@pytest.mark.parametrize("search", ["minimax", "alphabeta", "mtdf", "mcts"])
def test_passes_when_it_must(search):
    game = make_game("othello")
    state = game.parse_position("d3c3b3b2f5a3a1c1")
    assert make_agent(search, game, seed=0).act(*view(state)) == 64


@every_search
def test_positions_without_a_move_get_one_line(search):
    game = make_game("tic_tac_toe")
    agent = make_agent(search, game)
    finished = game.initial_state().play(0).play(3).play(1).play(4).play(2)
    everything = np.ones(9, np.int8)
    for arguments, cause in [
        (view(finished), "the game is over"),
        ((finished.observation(), everything), "the game is over"),
        ((np.ones((3, 3, 2)), everything), "the position is impossible"),
        ((np.zeros((6, 7, 2)), everything), r"shape \(3, 3, 2\)"),
        ((game.initial_state().play(0).observation(), np.arange(9) == 0), "allows no legal action"),
    ]:
        with pytest.raises(PlygroundError, match=cause):
            agent.act(*arguments)
