"""The searches on games of other shapes, against plain recursion and published results."""

import copy
import functools
import pickle
import random

import numpy as np
import pytest

import plyground
from plyground import PlygroundError, make_agent, make_game

GOMOKU = "tic_tac_toe:rows=9,columns=9,connect=5"


class Maze(plyground.PythonGame):
    """A random game graph with transpositions, repeated turns and actions beyond 255."""

    name, players, zero_sum, perfect_information = "maze", 2, True, True
    action_count, observation_shape = 300, (1,)

    def __init__(self, *, layout: int = 0, pays_early: bool = False):
        self.layout, self.pays_early = layout, pays_early

    def start(self, rng):
        return 6, 0, 0

    def player(self, state):
        return state[2]

    def legal_actions(self, state):
        rng = random.Random(f"{self.layout} {state}")
        return sorted(rng.sample(range(300), rng.randint(1, 4))) if state[0] else []

    def play(self, state, action, rng):
        rng = random.Random(f"{self.layout} {state} {action}")
        # Rooms -1 and -2 have the same hash in Python.
        after = max(state[0] - rng.choice([1, 1, 2]), 0), rng.randint(-2, 3), rng.randrange(2)
        paid = rng.randint(-3, 3) if self.pays_early else 0 if after[0] else rng.randint(-1, 1)
        return after, (paid, -paid)

    def observe(self, state, player):
        return [0]


class Gamble(plyground.PythonGame):
    """Stop for a draw, or roll. A bust hands the turn over, and the other then wins at once."""

    name, players, zero_sum, chance, perfect_information = "gamble", 2, True, True, True
    action_count, observation_shape = 3, (1,)

    def __init__(self, *, odds: float = 0.5):
        self.odds = odds

    def start(self, rng):
        return "start"

    def player(self, state):
        return int(state == "bust")

    def legal_actions(self, state):
        return {"start": [0, 1], "lucky": [1, 2], "bust": [0, 2], "end": []}[state]

    def play(self, state, action, rng):
        if (state, action) == ("start", 1):
            return ("lucky" if rng.random() < self.odds else "bust"), (0, 0)
        paid = 0 if state == "start" else 1 if (state == "lucky") == (action == 2) else -1
        return "end", (paid, -paid)

    def observe(self, state, player):
        return [0]


class Undeclared(Maze):
    perfect_information = plyground.PythonGame.perfect_information


@functools.cache
def value_of(state, action, depth=99):
    """Seat 0's rewards to come after an action, with 0 where the search stops short."""
    child = state.play(action)
    values = [value_of(child, reply, depth - 1) for reply in child.legal_actions() * (depth > 1)]
    return child.rewards[0] + (min if child.player else max)(values, default=0)


@pytest.mark.parametrize("pays_early", [False, True])
def test_perfect_agrees_with_plain_recursion(pays_early):
    for layout in range(40):
        state = (game := Maze(layout=layout, pays_early=pays_early)).initial_state()
        found = make_agent("perfect", game, layout).analyse(state)
        best = max(value_of(state, action) for action in state.legal_actions())
        assert found.value == best == value_of(state, found.action)


@pytest.mark.parametrize("spec", ["minimax:", "alphabeta:", "alphabeta:table=off,ordering=off,"])
def test_a_search_to_a_depth_agrees_with_plain_recursion(spec):
    for layout in range(40):
        state, depth = (
            (game := Maze(layout=layout, pays_early=True)).initial_state(),
            1 + layout % 5,
        )
        found = make_agent(f"{spec}depth={depth}", game, layout).analyse(state)
        best = max(value_of(state, action, depth) for action in state.legal_actions())
        assert found.value == best == value_of(state, found.action, depth)


def test_mcts_proves_the_value_across_repeated_turns():
    for layout in range(40):
        state = (game := Maze(layout=layout)).initial_state()
        found = make_agent("mcts:simulations=20000", game, layout).analyse(state)
        best = max(value_of(state, action) for action in state.legal_actions())
        assert found.value == best == value_of(state, found.action)
        assert found.nodes < 20000


@pytest.mark.parametrize(("odds", "action"), [(0.25, 0), (0.75, 1)])
def test_mcts_weighs_chance_and_cannot_see_the_dice(odds, action):
    state = (game := Gamble(odds=odds)).initial_state(0)
    agent = make_agent("mcts:simulations=500", game)
    assert agent.act_on_states([state] * 10, np.arange(10))[0].tolist() == [action] * 10


@pytest.mark.parametrize(
    ("agent", "game", "cause"),
    [
        ("alphabeta", Gamble(), "alphabeta cannot search gamble, which has chance: use mcts"),
        ("mcts", "openspiel:name=kuhn_poker", "hid"),
        ("perfect", "openspiel:name=phantom_ttt", "hid"),
        ("level:n=1", GOMOKU, "does not suit"),
        ("best", Undeclared(), "declare perfect_information = True"),
        ("mcts:eval=math.pi", GOMOKU, "must be a function"),
    ],
)
def test_a_search_that_cannot_play_a_game_says_why(agent, game, cause):
    with pytest.raises(PlygroundError, match=cause) as raised:
        make_agent(agent, game)
    assert "\n" not in str(raised.value)


def near_the_centre(state, player):
    board = state.observation(player)
    return int(board[4, 4, 0]) - int(board[4, 4, 1])


def broken(state, player):
    return [0][state.player + 1]


def silent(state, player):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("search", ["alphabeta:depth=2", "minimax:depth=1", "mcts:simulations=300"])
@pytest.mark.parametrize("position", ["", "a1"])
def test_an_evaluator_in_plain_python_guides_either_seat(search, position):
    agent = make_agent(f"{search},eval={__name__}.near_the_centre", GOMOKU, 0)
    assert agent.game.format_action(agent.act(agent.game.parse_position(position))) == "e5"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "error"), [("broken", IndexError), ("silent", PlygroundError)])
def test_an_evaluators_fault_comes_out_of_the_search(name, error):
    agent = make_agent(f"alphabeta:eval={__name__}.{name}", GOMOKU)
    with pytest.raises(error):
        agent.act(agent.game.initial_state())


@pytest.mark.parametrize("spec", ["tactical", "alphabeta:depth=3", "mcts:simulations=30000"])
def test_it_wins_or_blocks_beyond_action_64(spec):
    agent = make_agent(spec, GOMOKU, 0)
    for position in ("e9 d9 f9 a1 g9 a3 h9", "e9 d9 f9 a1 g9 a3 h9 a5"):
        state = agent.game.parse_position(position)
        assert agent.act(state.observation(), state.action_mask()) == 80


def test_copies_and_workers_play_the_same_games():
    agent = make_agent("mcts:simulations=50", GOMOKU, 3)
    state = agent.game.parse_position("e5")
    twins = [agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    assert len({twin.analyse(state) for twin in twins}) == 1
    one, two = (plyground.match(GOMOKU, agent, "tactical", games=8, workers=n) for n in (1, 2))
    assert (one.wins, one.losses) == (two.wins, two.losses)


@pytest.mark.parametrize(
    ("game", "result"),
    [
        ("connect_four:rows=4,columns=6", -1),
        ("connect_four:rows=5,columns=5", 0),
        ("othello:size=4", -1),
        ("tic_tac_toe:rows=3,columns=4", 1),
        ("tic_tac_toe:rows=4,columns=4,connect=4", 0),
    ],
)
def test_perfect_finds_the_published_results(game, result):
    state = make_game(game).initial_state()
    found = make_agent("perfect", game, 0).analyse(state.observation(), state.action_mask())
    assert np.sign(found.value) == result


@functools.cache
def score_of(state):
    if state.is_over:
        return state.game.score(state)
    return max(-score_of(state.play(action)) for action in state.legal_actions())


@pytest.mark.parametrize(
    "spec",
    ["connect_four:rows=3,columns=4,connect=3", "othello:size=4", "tic_tac_toe:rows=2,columns=5"],
)
def test_perfect_gives_exact_scores_and_a_line_that_earns_them(spec):
    agent, rng = make_agent("perfect", spec, 0), random.Random(0)
    for _ in range(15):
        state = agent.game.initial_state()
        for _ in range(4):
            state = state.play(rng.choice(state.legal_actions()))
        found = agent.analyse(state.observation(), state.action_mask())
        assert found.value == score_of(state)
        for ply, action in enumerate(found.line, start=1):
            state = state.play(action)
            assert score_of(state) * (-1) ** ply == found.value


@pytest.mark.slow
@pytest.mark.parametrize(
    "game", ["connect_four:rows=5,columns=9,connect=5", "othello:size=6", GOMOKU]
)
def test_best_falls_back_to_a_search_that_suits_the_size(game):
    assert plyground.match(game, "best:time=0.02", "random", games=20).score >= 0.9
