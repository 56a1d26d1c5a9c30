"""Every search maximises the expected return, on generated games and on traps for a guesser."""

import copy
import pickle

import numpy as np
import pytest

import plyground
from plyground import PlygroundError, make_agent
from tests.random_games import (
    CompiledRandomGame,
    RandomGame,
    action_values,
    position_of,
    unfinished_states,
)

WHOLE = [
    "perfect",
    "minimax:depth=20",
    "alphabeta:depth=20",
    "alphabeta:depth=20,table=false,ordering=false",
    "mtdf:depth=20",
    "prefer:depth=20",
    "mcts:simulations=100000",
    "alphabeta:depth=1,exact=20",
    "best:time=100",
]
SHORT = ["alphabeta:nodes=30", "mtdf:nodes=30", "prefer:nodes=30", "mcts:nodes=30", "tactical"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Scaled(RandomGame):
    """Rewards that do not add up exactly in floating point, or that dwarf a window."""

    def __init__(self, *, seed=0, unit=1.0):
        self.draw(seed, False, False, False)
        self.tables = self.tables._replace(rewards=self.tables.rewards * unit)


def check(agent, state, must_prove):
    found, values = agent.analyse(state), action_values(state)
    assert found.proven or not must_prove, (agent, state.game, position_of(state))
    if found.proven:
        best = pytest.approx(max(values.values()), rel=1e-9, abs=1e-12)
        assert (found.value, values[found.action]) == (best, best), (agent, state.game)
    for action in found.line:
        state = state.play(action, 0)
    return found.proven


@pytest.mark.parametrize("kind", [RandomGame, slow(CompiledRandomGame)])
@pytest.mark.parametrize("spec", WHOLE)
def test_a_search_of_the_whole_tree_proves_the_expectimax_value(spec, kind):
    for seed in range(24):
        game = kind(seed=seed, declares=seed % 8 < 4)
        agent = make_agent(spec, game, seed)
        for state in unfinished_states(game)[::2]:
            check(agent, state, must_prove=True)


@pytest.mark.parametrize("unit", [0.1, 1e-8, 3e15])
def test_rewards_may_be_of_any_size(unit):
    for seed in range(2, 42, 4):
        for spec in WHOLE:
            game = Scaled(seed=seed, unit=unit)
            check(make_agent(spec, game, seed), game.initial_state(), must_prove=True)


@pytest.mark.parametrize("spec", SHORT)
def test_a_search_that_is_cut_short_claims_only_what_is_true(spec):
    claims = []
    for seed in range(40):
        game = RandomGame(seed=seed, declares=seed % 8 < 4)
        agent = make_agent(spec, game, seed)
        claims += [check(agent, state, must_prove=False) for state in unfinished_states(game)]
    assert 0 < sum(claims) < len(claims)


@pytest.mark.parametrize("search", ["minimax", "alphabeta", "mtdf", "prefer"])
def test_a_search_to_a_depth_has_the_return_within_it(search):
    for seed in range(40):
        state, depth = (game := RandomGame(seed=seed)).initial_state(), 1 + seed % 5
        found = make_agent(f"{search}:depth={depth}", game, seed).analyse(state)
        values = action_values(state, depth)
        assert found.value == max(values.values()) == values[found.action]


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["perfect:threads=2", "alphabeta:depth=20,threads=2"])
def test_threads_share_a_game_that_is_no_board(spec):
    for seed in range(24):
        game = CompiledRandomGame(seed=seed)
        check(make_agent(spec, game, seed), game.initial_state(), must_prove=True)


@pytest.mark.parametrize("kind", [RandomGame, slow(CompiledRandomGame)])
def test_mcts_finds_the_expected_return_under_chance_and_proves_nothing(kind):
    regret = error = 0
    for seed in range(8):
        state = (game := kind(seed=seed, chance=True, declares=seed < 4)).initial_state(0)
        found = make_agent("mcts:simulations=4000", game, seed).analyse(state)
        values, stakes = action_values(state), np.abs(game.tables.rewards).max()
        regret += (max(values.values()) - values[found.action]) / stakes
        error += abs(found.value - values[found.action]) / stakes
        assert not found.proven
    assert (regret / 8 < 0.02, error / 8 < 0.08) == (True, True), (regret, error)


def selfish_values(state):
    """For each action, both seats' returns. Of equal moves, the worst for the other is played."""
    values = {}
    for action in state.legal_actions():
        child = state.play(action)
        later, seat = selfish_values(child).values(), child.player
        best = max(later, key=lambda each, seat=seat: (each[seat], -each[1 - seat]), default=0)
        values[action] = np.add(child.rewards, best)
    return values


@pytest.mark.parametrize("spec", [each for each in WHOLE if each[:4] in "perf mini mcts best"])
def test_each_player_takes_its_own_return_where_the_game_is_not_zero_sum(spec):
    for seed in range(12):
        state = (game := RandomGame(seed=seed, general_sum=True)).initial_state()
        own = {action: each[state.player] for action, each in selfish_values(state).items()}
        for each in {spec, spec.replace("minimax", "alphabeta")}:
            found = make_agent(each, game, seed).analyse(state)
            assert (found.proven, found.value, own[found.action]) == (
                True,
                *[max(own.values())] * 2,
            )


@pytest.mark.parametrize("spec", ["mtdf", "prefer", "alphabeta:exact=4"])
def test_what_needs_zero_sum_says_what_to_declare(spec):
    with pytest.raises(PlygroundError, match="declare zero_sum = True"):
        make_agent(spec, RandomGame(general_sum=True))


class OneChoice(plyground.PythonGame):
    """Draw, or take a bet that pays `prize` with chance `odds`, and else `forfeit`."""

    name, players, zero_sum, perfect_information, chance = "one_choice", 2, True, True, True
    action_count, observation_shape = 2, (1,)

    def __init__(self, odds, prize, forfeit):
        self.odds, self.prize, self.forfeit = odds, prize, forfeit

    def start(self, rng):
        return 0

    def player(self, state):
        return 0

    def legal_actions(self, state):
        return [] if state else [0, 1]

    def play(self, state, action, rng):
        paid = action and (self.prize if rng.random() < self.odds else self.forfeit)
        return 1, [paid, -paid]

    def observe(self, state, player):
        return [state]


@pytest.mark.parametrize(("bet", "action"), [((0.7, 1, -100), 0), ((0.02, 1000, -1), 1)])
def test_mcts_weighs_a_bet_by_its_size_and_finds_a_rare_prize(bet, action):
    game = OneChoice(*bet)
    agent = make_agent("mcts:simulations=6000", game)
    assert set(agent.act_on_states([game.initial_state(0)] * 4, np.arange(4))[0]) == {action}


class Race(plyground.PythonGame):
    """Add one of `steps` numbers. Reaching the goal wins, and passing it is not allowed."""

    name, players, zero_sum, perfect_information = "race", 2, True, True
    observation_shape = (1,)

    def __init__(self, goal=21, steps=3, declares=False):
        self.goal, self.action_count = goal, steps
        if declares:
            self.pays_at_end, self.max_return = True, 1

    def start(self, rng):
        return 0, 0

    def player(self, state):
        return state[1]

    def legal_actions(self, state):
        return list(range(min(self.action_count, self.goal - state[0])))

    def play(self, state, action, rng):
        total, seat = state[0] + action + 1, state[1]
        paid = (total == self.goal) * (1 - 2 * seat)
        return (total, 1 - seat), [paid, -paid]

    def observe(self, state, player):
        return [state[0]]


def bogus_lead(state, seat):
    return 50 * state.value[0] * (1 if seat != state.player else -1)


def low_steps_first(state):
    return 0.01 ** np.arange(state.game.action_count)


def no_priors(state):
    return "many"


@pytest.mark.parametrize("search", ["alphabeta:depth=1", "mcts:simulations=50"])
def test_no_guess_outweighs_a_declared_win_and_guesses_keep_their_order(search):
    spec = f"{search},eval={__name__}.bogus_lead"
    game = Race(goal=3, declares=True)
    found = make_agent(spec, game, 0).analyse(game.initial_state())
    assert (found.action, found.value, found.proven) == (2, 1, True)
    game = Race(goal=500, declares=True)
    found = make_agent(spec.replace("=50", "=3"), game, 0).analyse(game.initial_state())
    assert (found.action, 0.9 < found.value < 1, found.proven) == (2, True, False)


def test_scale_turns_an_evaluators_points_into_rewards_in_copies_too():
    agent = make_agent(f"alphabeta:depth=1,eval={__name__}.bogus_lead,scale=1000", Race(), 0)
    for each in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert each.analyse(Race().initial_state()).value == 0.15


def test_priors_in_plain_python_guide_a_search():
    game = Race(goal=500, steps=9)
    agent = make_agent(f"mcts:nodes=20,eval=none,priors={__name__}.low_steps_first", game, 0)
    assert agent.clone().analyse(game.initial_state()).line[:5] == (0,) * 5
    with pytest.raises(PlygroundError, match="priors must be 9 numbers of 0 or more, not 'many'"):
        make_agent(f"mcts:priors={__name__}.no_priors", game).act(game.initial_state())


def test_exact_falls_back_to_the_search_where_the_game_lasts_longer():
    game = Race(goal=10)
    found = [
        make_agent(f"alphabeta:depth=1,exact={plies}", game, 0).analyse(game.initial_state())
        for plies in (3, 10)
    ]
    assert [(each.proven, each.value) for each in found] == [(False, 0), (True, 1)]


@pytest.mark.parametrize("declares", [False, True])
def test_best_finds_a_short_forced_win_that_random_play_hides(declares):
    game = Race(goal=2 * 31 + 7, steps=30, declares=declares)
    agent = make_agent("best", game)
    # Counted in nodes, so that a busy machine changes nothing.
    agent.budget.max_nanoseconds, agent.budget.max_nodes = 10**12, 60_000
    late = game.initial_state().play(29)
    assert agent.analyse(late).action == 39 - 31 - 1
