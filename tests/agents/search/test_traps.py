"""Small games, written out move by move, in which an easy search goes wrong."""

import pytest

import plyground
from plyground import make_agent
from tests.agents.search.test_returns import Race

WIN, LOSS = ("end", 1, -1), ("end", -1, 1)
TRAITS = [{}, {"pays_at_end": True, "max_return": 1}]
SEARCHES = ["minimax", "alphabeta", "alphabeta:ordering=false", "mtdf", "prefer", "mcts", "best"]


class Graph(plyground.PythonGame):
    """`nodes` gives each position's mover and moves. A move is a position, or that and rewards."""

    name, players, zero_sum, perfect_information = "graph", 2, True, True
    observation_shape, endless_after = (1,), 50

    def __init__(self, nodes, **traits):
        self.nodes, self.action_count = nodes, max(len(moves) for _, moves in nodes.values())
        vars(self).update(traits)

    def start(self, rng):
        return next(iter(self.nodes))

    def player(self, state):
        return self.nodes[state][0]

    def legal_actions(self, state):
        return [] if state == "end" else list(range(len(self.nodes[state][1])))

    def play(self, state, action, rng):
        move = self.nodes[state][1][action]
        return (move, (0, 0)) if isinstance(move, str) else (move[0], move[1:])

    def observe(self, state, player):
        return [[*self.nodes, "end"].index(state)]


def choices(spec, game, nodes=200, seeds=8):
    agent, found = make_agent(spec, game), set()
    # Counted in nodes, so that a busy machine changes nothing.
    agent.budget.max_nanoseconds = 10**12
    agent.budget.max_nodes = min(agent.budget.max_nodes, nodes)
    for seed in range(seeds):
        agent.seed = seed
        found.add(agent.act(game.initial_state()))
    return found


def corridor(name, ending, *others, mover=None):
    """Twenty plies, which no short search sees through. `others` are further moves at each."""
    steps = [*(f"{name}{ply}" for ply in range(20)), ending]
    return {
        steps[ply]: (ply % 2 if mover is None else mover, [steps[ply + 1], *others])
        for ply in range(20)
    }


@pytest.mark.parametrize("traits", TRAITS)
@pytest.mark.parametrize("spec", SEARCHES)
def test_a_win_is_taken_and_not_put_off_for_ever(spec, traits):
    game = Graph({"start": (0, ["wait", WIN]), "wait": (1, ["start"])}, **traits)
    assert choices(spec, game) == {1}


@pytest.mark.parametrize("traits", TRAITS)
@pytest.mark.parametrize("spec", SEARCHES)
def test_a_loss_is_delayed(spec, traits):
    nodes = {"start": (0, ["last", "far", "last"]), "far": (1, ["near"]), "near": (0, ["last"])}
    assert choices(spec, Graph(nodes | {"last": (1, [LOSS])}, **traits)) == {1}


@pytest.mark.parametrize("spec", ["perfect", "mcts", "best"])
def test_an_opponent_with_two_ways_to_earn_the_most_takes_the_meaner(spec):
    nodes = {"start": (0, ["ask", ("end", 0.5, 0)]), "ask": (1, [("end", 1, 1), ("end", 0, 1)])}
    assert choices(spec, Graph(nodes, zero_sum=False, **TRAITS[1])) == {1}


@pytest.mark.parametrize("traits", [*TRAITS, {"zero_sum": False}])
def test_best_leaves_a_forced_loss_for_a_move_that_loses_every_playout(traits):
    nodes = {"start": (0, ["trap0", "narrow0"])}
    for step, move in enumerate(["on0", "on1", LOSS]):
        nodes[f"trap{step}"] = 1, [move, *["good0"] * 9]
        nodes[f"on{step}"] = 0, [f"trap{step + 1}"]
    nodes |= corridor("good", WIN) | corridor("bad", LOSS)
    nodes |= corridor("narrow", WIN, "bad0", "bad0", "bad0", mover=0)
    assert choices("best", Graph(nodes, **traits), nodes=1500, seeds=3) == {1}


def test_best_finds_a_short_forced_win_where_zero_sum_is_not_declared():
    game = Race(goal=31 + 7, steps=30)
    game.zero_sum = False
    assert choices("best", game, nodes=10_000, seeds=2) == {6}


def test_best_trusts_an_opponent_who_gains_more_by_sharing():
    nodes = {"start": (0, ["trust", ("end", 1, 0)]), "trust": (1, [("end", -2, 2), "share0"])}
    nodes |= corridor("share", ("end", 5, 5), ("end", 5, 5), "share19")
    nodes["share19"] = 1, ["trust", ("end", 5, 5)]
    assert choices("best", Graph(nodes, zero_sum=False), nodes=500) == {0}


def test_ties_do_not_break_the_same_way_in_every_position():
    game = Race(goal=500)
    agent, state, actions = make_agent("tactical", game, 0), game.initial_state(), set()
    for _ in range(30):
        actions.add(action := agent.act(state))
        state = state.play(action)
    assert actions == {0, 1, 2}
