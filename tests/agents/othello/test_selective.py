import numpy as np
import pytest

import plyground
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.othello.nn.recent_values import PARTS_PER_DISC
from plyground.agents.othello.nn.weights import FIRST_WEIGHTS
from plyground.envs.board_rules import PASS
from tests.positions import random_state, view

GAME = plyground.make_game("othello")
NETWORK = make_network(GAME)


def agent(options):
    return plyground.make_agent(f"alphabeta:eval=nn,{options}", GAME, seed=0)


def negamax_with_free_passes(state, depth):
    if depth == 0 or state.is_over:
        return int(PARTS_PER_DISC * NETWORK.advantage(*state.words[:2])) / PARTS_PER_DISC
    return max(
        -negamax_with_free_passes(state.play(action), depth - (action != PASS))
        for action in state.legal_actions()
    )


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_with_margins_too_wide_to_cut_it_is_minimax(depth):
    searcher = agent(f"depth={depth},probcut=100")
    for seed in range(24 // depth):
        state = random_state(GAME, 4 + 7 * seed % 42, seed)
        assert searcher.analyse(*view(state)).value == negamax_with_free_passes(state, depth)


def test_it_stays_near_the_full_search_on_a_fraction_of_the_nodes():
    views = [view(random_state(GAME, 10 + seed, seed)) for seed in range(30)]
    searchers = agent("depth=7"), agent("depth=7,probcut=1.5")
    full, selective = ([each.analyse(*seen) for seen in views] for each in searchers)
    assert sum(each.nodes for each in selective) < sum(each.nodes for each in full) / 4
    assert np.mean([abs(a.value - b.value) for a, b in zip(full, selective, strict=True)]) < 1


def test_it_is_on_under_nodes_and_off_at_a_depth():
    seen = view(random_state(GAME, 20, 0))
    assert agent("depth=5").analyse(*seen) == agent("depth=5,probcut=0").analyse(*seen)
    selective, full = (agent(f"nodes=30000{more}").analyse(*seen) for more in ("", ",probcut=0"))
    assert selective.depth > full.depth


@pytest.mark.parametrize("empties", [1, 2, 3, 6, 7, 12, 15])
def test_with_nodes_to_spare_it_ends_on_the_exact_score(empties):
    searcher, perfect = agent("nodes=100000000"), plyground.make_agent("perfect", GAME)
    for seed in range(20):
        state = random_state(GAME, 60 - empties, seed)
        found = searcher.analyse(*view(state))
        alone = np.arange(GAME.action_count) == found.action
        assert found.value == perfect.analyse(*view(state)).value
        assert found.value == perfect.analyse(state.observation(), alone).value


@pytest.mark.parametrize("nodes", [1, 5, 40, 700, 9000])
def test_any_budget_gives_a_legal_line_that_earlier_searches_do_not_change(nodes):
    searcher = agent(f"nodes={nodes}")
    states = [random_state(GAME, seed, seed) for seed in range(60)]
    analyses = [searcher.analyse(*view(state)) for state in states]
    assert [searcher.analyse(*view(state)) for state in states[::-1]] == analyses[::-1]
    for state, analysis in zip(states, analyses, strict=True):
        assert analysis.nodes <= nodes
        for action in analysis.line:
            assert action in state.legal_actions()
            state = state.play(action)


@pytest.mark.slow
def test_weights_of_version_1_end_on_the_exact_score_too():
    searcher = agent(f"nodes=100000000,weights={FIRST_WEIGHTS}")
    perfect = plyground.make_agent("perfect", GAME)
    for seen in (view(random_state(GAME, 46, seed)) for seed in range(10)):
        assert searcher.analyse(*seen).value == perfect.analyse(*seen).value


def test_only_allowed_moves_are_considered():
    searcher, state = agent("nodes=3000"), random_state(GAME, 20, 1)
    for action in state.legal_actions():
        assert searcher.act(state.observation(), np.arange(GAME.action_count) == action) == action


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("eval=classic,probcut=1", "needs an evaluator that it is fitted to"),
        ("eval=nn,table=false,probcut=1", "table and ordering"),
        ("eval=nn,probcut=-1", "probcut must be"),
    ],
)
def test_probcut_that_cannot_work_is_refused(options, cause):
    with pytest.raises(plyground.PlygroundError, match=cause):
        plyground.make_agent(f"alphabeta:{options}", GAME)


def test_against_a_clock_it_builds_on_its_last_search_and_stays_exact():
    timed, perfect = agent("time=1000,probcut=1.25"), plyground.make_agent("perfect", GAME)
    for seed in range(6):
        state = random_state(GAME, 45, seed)
        # What a search of one move leaves behind must not pass for the position's value.
        timed.analyse(state.observation(), np.arange(65) == state.legal_actions()[-1])
        while not state.is_over:
            found = timed.analyse(state)
            assert (found.value, found.proven) == (perfect.analyse(state).value, True)
            state = state.play(state.legal_actions()[seed % len(state.legal_actions())])
    timed, state = agent("time=1000,depth=14,probcut=1.25"), random_state(GAME, 20, 0)
    first = timed.analyse(state)
    later = state.play(first.line[0]).play(first.line[1])
    assert timed.analyse(state).nodes < first.nodes / 4
    assert (
        timed.analyse(later).nodes < agent("time=1000,depth=14,probcut=1.25").analyse(later).nodes
    )


def test_a_position_with_more_moves_than_an_entry_holds_is_valued_right():
    state = GAME.parse_position("-" * 8 + "-OOOOOO-" + "-OXXXXO-" * 4 + "-OOOOOO-" + "-" * 8 + "X")
    searcher = agent("depth=2,probcut=100")
    assert len(state.legal_actions()) > 27
    for _ in range(2):
        assert searcher.analyse(state).value == negamax_with_free_passes(state, 2)


def test_every_move_of_a_proven_line_keeps_its_value():
    searcher, perfect = agent("nodes=10000000"), plyground.make_agent("perfect", GAME)
    for seed in range(24):
        state = random_state(GAME, 46 + seed % 6, seed)
        found = searcher.analyse(state)
        assert found.proven
        for ply, action in enumerate(found.line):
            value = perfect.analyse(state, np.arange(65) == action).value
            assert value == found.value * (-1) ** ply
            state = state.play(action)
