"""Small games with the turns that break searches, and their exact values."""

import functools

import numpy as np

import plyground
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, Rules


class Takeaway(plyground.PythonGame):
    """Take 1, 2 or 3 stones, and the last one wins. Taking 2 may earn another turn.

    It does if it leaves a multiple of 3. The three moves are far apart among 70 actions.
    """

    name, players, zero_sum = "takeaway", 2, True
    perfect_information = True
    action_count, observation_shape = 70, (2, 16)
    TAKEN = ((0, 1), (33, 2), (69, 3))

    def start(self, rng):
        return 11, 0

    def player(self, state):
        return state[1]

    def legal_actions(self, state):
        return [action for action, taken in self.TAKEN if taken <= state[0]]

    def play(self, state, action, rng):
        (left, seat), taken = state, dict(self.TAKEN)[action]
        result = (left == taken) * (1 - 2 * seat)
        again = taken == 2 and (left - taken) % 3 == 0
        return (left - taken, seat if again else 1 - seat), (result, -result)

    def observe(self, state, player):
        view = np.zeros(self.observation_shape, np.int8)
        view[state[1], state[0]] = 1
        return view


class Tolls(Takeaway):
    """Every move pays: taking 1 costs the mover 3 points, and taking 3 earns 2."""

    name = "tolls"

    def start(self, rng):
        return 7, 0

    def play(self, state, action, rng):
        paid = {0: -3, 33: 0, 69: 2}[action] * (1 - 2 * state[1])
        return super().play(state, action, rng)[0], (paid, -paid)


class StuckRules(Rules):
    """Faulty rules: after the first move the game goes on, with no legal action."""

    @kernel
    def reset(self, state, stream):
        state[0] = 0

    @kernel
    def step(self, state, actions, rewards, stream):
        state[0], rewards[0], rewards[1] = 1, 0.0, 0.0

    @kernel
    def status(self, state):
        return RUNNING

    @kernel
    def player(self, state):
        return state[0]

    @kernel
    def observe(self, state, player, observation):
        observation[0] = state[0]

    @kernel
    def mask(self, state, player, mask):
        mask[0] = mask[1] = state[0] == 0


class Stuck(Game):
    name, players, zero_sum, perfect_information = "stuck", 2, True, True
    action_count, observation_shape, state_size = 2, (1,), 1
    rules = StuckRules()


class Gamble(plyground.PythonGame):
    """Action 0 draws, 1 wins 3 times in 10, and 2 wins 7 times in 10."""

    name, players, zero_sum, chance, perfect_information = "gamble", 2, True, True, True
    action_count, observation_shape = 3, (1,)

    def start(self, rng):
        return True

    def player(self, state):
        return 0

    def legal_actions(self, state):
        return [0, 1, 2] if state else []

    def play(self, state, action, rng):
        result = action and (1 if rng.random() < 0.4 * action - 0.1 else -1)
        return False, (result, -result)

    def observe(self, state, player):
        return [state]


@functools.cache
def action_values(state):
    """Each legal action's exact worth to the mover, by plain recursion."""
    values = {}
    for action in state.legal_actions():
        child = state.play(action)
        later = 0 if child.is_over else max(action_values(child).values())
        sign = 1 if child.player == state.player else -1
        values[action] = child.rewards[state.player] + sign * later
    return values


def unfinished_states(start):
    found, waiting = {}, [start]
    while waiting:
        if not (state := waiting.pop()).is_over and state not in found:
            found[state] = None
            waiting += [state.play(action) for action in state.legal_actions()]
    return list(found)


def blank(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def oracle(states):
    """A network with exact values, and no opinion on the moves."""
    exact = {each.observation().tobytes(): max(action_values(each).values()) for each in states}
    return lambda boards, masks: (np.zeros(masks.shape), [exact[each.tobytes()] for each in boards])


def mistakes(states, actions):
    tables = map(action_values, states)
    return sum(each[a] < max(each.values()) for each, a in zip(tables, actions, strict=True))
