import itertools

import numpy as np
import pytest

from plyground import make_agent, make_game, match
from plyground.agents.isolation.best import make_proof_search
from plyground.agents.isolation.regions import make_jumps
from plyground.agents.search.budget import make_budget
from plyground.envs.compiled.bits import word
from tests.positions import random_state, view

GAME = make_game("isolation")


def proof_search(game, nodes):
    return make_agent(make_proof_search(game, make_budget(None, nodes, None)), game, seed=0)


def paths(square, blanks):
    """Every knight's path from a square that cannot go on."""
    onward = [to for to in blanks if abs((to[0] - square[0]) * (to[1] - square[1])) == 2]
    return [[to, *rest] for to in onward for rest in paths(to, blanks - {to})] or [[]]


@pytest.mark.parametrize(("width", "height"), [(7, 7), (8, 8), (2, 32), (32, 2), (3, 2), (5, 9)])
def test_a_bitboard_spreads_as_its_squares_do(width, height):
    rules = make_game(f"isolation:width={width},height={height}").rules
    jumps = make_jumps(rules)
    for square in range(width * height):
        assert jumps.spread(word(1 << square)) == rules.reach[square]


def test_proofs_agree_with_alphabeta():
    agent, exact = proof_search(GAME, 20_000), make_agent("alphabeta:depth=49", GAME, seed=0)
    for seed in range(60):
        state = random_state(GAME, 17, seed)
        found, truth = agent.analyse(*view(state)), exact.analyse(*view(state))
        assert abs(found.value) >= 10_000
        assert np.sign(found.value) == np.sign(truth.value)
        if found.value > 0:
            assert exact.analyse(state.observation(), np.arange(49) == found.action).value > 0


@pytest.mark.parametrize("nodes", [100, 20_000])
def test_starts_in_the_centre_or_on_the_other_colour(nodes):
    agent, start = proof_search(GAME, nodes), GAME.initial_state()
    assert agent.act(*view(start)) == 24
    for first in range(49):
        second = agent.act(*view(start.play(first)))
        down, across = np.subtract(divmod(second, 7), divmod(first, 7))
        assert (down + across) % 2 == 1
        assert abs(down * across) != 2
    assert agent.act(start.observation(), np.arange(49) == 5) == 5


@pytest.mark.parametrize(("width", "height"), [(3, 2), (3, 3), (4, 3), (2, 7), (4, 4)])
def test_a_proof_overrules_the_favoured_squares(width, height):
    game = make_game(f"isolation:width={width},height={height}")
    agent, exact = proof_search(game, 10**6), make_agent("alphabeta:depth=16", game, seed=0)
    start = game.initial_state()
    for state in [start, *map(start.play, start.legal_actions())]:
        found, truth = agent.analyse(*view(state)), exact.analyse(*view(state))
        chosen = exact.analyse(state.observation(), np.arange(width * height) == found.action)
        assert np.sign(found.value) == np.sign(chosen.value) == np.sign(truth.value)


@pytest.mark.slow
def test_colour_decides_every_pair_of_placements_but_one():
    agent, start = make_proof_search(GAME, make_budget(4, None, None)), GAME.initial_state()
    images = GAME.symmetries.T.tolist()
    pairs = {min(zip(*two, strict=True)) for two in itertools.permutations(images, 2)}
    assert len(pairs) == 315
    for first, second in pairs:
        value = agent.analyse(*view(start.play(first).play(second))).value
        wins = (first + second) % 2 == 0 or (first, second) == (24, 9)
        assert value >= 10_000 if wins else value <= -10_000


def test_plays_the_longest_path_once_cut_off():
    agent, exact = proof_search(GAME, 10**6), make_agent("alphabeta:depth=49", GAME, seed=0)
    rng, checked = np.random.default_rng(0), 0
    while checked < 30:
        own, other, *blanks = (divmod(int(square), 7) for square in rng.permutation(49)[:21])
        mine, theirs = (paths(square, set(blanks)) for square in (own, other))
        if set().union(*mine) & set().union(*theirs) or len({*map(len, mine)}) < 2:
            continue
        board = np.zeros((7, 7, 3), np.int8)
        board[..., 2] = board[(*own, 0)] = board[(*other, 1)] = 1
        board[(*zip(*blanks, strict=True), 2)] = 0
        state = GAME.state_from_observation(board)
        found, longest = agent.analyse(*view(state)), max(map(len, mine))
        assert divmod(found.action, 7) in [path[0] for path in mine if len(path) == longest]
        assert found.value == exact.analyse(*view(state)).value
        checked += 1


@pytest.mark.parametrize("spec", ["isolation", "isolation:width=8,height=8", "isolation:width=3"])
@pytest.mark.parametrize("nodes", [1, 30, 1000])
def test_any_budget_gives_a_legal_move(spec, nodes):
    game = make_game(spec)
    agent, state = proof_search(game, nodes), game.initial_state()
    while not state.is_over:
        found = agent.analyse(*view(state))
        assert found.nodes <= nodes
        state = state.play(found.action)


def test_beats_plain_alphabeta_at_equal_nodes():
    plain = "alphabeta:table=false,ordering=false,nodes=8000"
    assert match(GAME, proof_search(GAME, 8000), plain, games=300, workers=1).interval[0] > 0.55


@pytest.mark.parametrize(
    "name",
    [
        "isolation",
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in ("tic_tac_toe", "connect_four", "othello")
        ),
    ],
)
def test_best_beats_random(name):
    assert match(name, "best:time=0.002", "random", games=20, workers=1).score >= 0.75
