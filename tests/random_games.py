"""Small games of two players, drawn from a seed, and their exact values by plain expectimax.

A game is a set of tables over numbered positions. A move always leads to a higher number, often
to one that other moves reach too, and often keeps the turn. `RandomGame` plays the tables in
Python and `CompiledRandomGame` in kernels, which compile once for all seeds.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

import plyground
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED, Rules

POSITIONS, ACTIONS, OUTCOMES, LONGEST_STEP = 18, 4, 4, 6
# Seeds take these in turn. "wins" and "stakes" pay only at the end: 1, 0 or -1, or any amount.
# "steps" pays at any step. "rare" is "wins", but for a move or two in mid-game that pay a fortune.
STYLES = ("wins", "stakes", "steps", "rare")


class Tables(NamedTuple):
    movers: Array  # (position,)
    legal: Array  # (position, action): none in a finished game
    children: Array  # (position, action, outcome): the outcomes are equally likely
    rewards: Array  # (position, action, outcome, seat)


@functools.cache
def make_tables(seed, chance, general_sum):
    rng, style = np.random.default_rng(seed), STYLES[seed % len(STYLES)]
    numbers, shape = np.arange(POSITIONS), (POSITIONS, ACTIONS, OUTCOMES)
    is_over = (numbers >= POSITIONS - 2) | ((rng.random(POSITIONS) < 0.2) & (numbers > 2))
    legal = rng.random((POSITIONS, ACTIONS)) < 0.55
    legal[numbers, rng.integers(ACTIONS, size=POSITIONS)] = True
    legal[is_over] = False
    children = numbers[:, None, None] + rng.integers(1, LONGEST_STEP + 1, shape)
    children = np.minimum(children, POSITIONS - 1)
    ends = is_over[children][..., None]

    rewards = rng.integers(-1, 2, (*shape, 2))
    if style == "stakes":
        rewards *= rng.choice([1, 2, 7, 100], rewards.shape)
    if style == "steps":
        rewards *= rng.integers(1, 6, rewards.shape)
    else:
        rewards *= ends
    if style == "rare":
        rewards += rng.choice([0, 50, -50], rewards.shape, p=[0.94, 0.03, 0.03]) * ~ends
    if not general_sum:
        rewards[..., 1] = -rewards[..., 0]

    is_certain = rng.random(shape[:2]) < (0.6 if chance else 1)
    for table in (children, rewards):
        table[is_certain] = table[is_certain][:, :1]
    movers = rng.integers(2, size=POSITIONS)
    return Tables(movers, legal.astype(np.int8), children, rewards.astype(np.float64))


def largest_return(tables):
    """Of a whole game. What is still to come in mid-game can be larger."""

    @functools.cache
    def returns(position):
        return {
            tuple(tables.rewards[position, action, outcome] + later)
            for action in np.flatnonzero(tables.legal[position])
            for outcome, child in enumerate(tables.children[position, action])
            for later in returns(child)
        } or {(0.0, 0.0)}

    return float(np.abs(list(returns(0))).max())


class Drawn:
    """With `declares`, a game states `pays_at_end` where it holds, and its least `max_return`."""

    players, perfect_information = 2, True
    action_count, observation_shape = ACTIONS, (1,)
    observation_dtype, observation_low, observation_high = np.float32, 0, POSITIONS

    def draw(self, seed, chance, declares, general_sum):
        self.seed, self.declares, self.general_sum = seed, declares, general_sum
        self.chance, self.zero_sum = chance, not general_sum
        self.tables = make_tables(seed, chance, general_sum)
        self.pays_at_end = declares and STYLES[seed % len(STYLES)] in ("wins", "stakes")
        self.max_return = (largest_return(self.tables) or 1.0) if declares else math.inf


class RandomGame(Drawn, plyground.PythonGame):
    name = "random_game"

    def __init__(self, *, seed=0, chance=False, declares=False, general_sum=False):
        self.draw(seed, chance, declares, general_sum)

    def start(self, rng):
        return 0

    def player(self, state):
        return int(self.tables.movers[state])

    def legal_actions(self, state):
        return np.flatnonzero(self.tables.legal[state]).tolist()

    def play(self, state, action, rng):
        move = state, action, rng.integers(OUTCOMES) if self.chance else 0
        return int(self.tables.children[move]), self.tables.rewards[move].tolist()

    def observe(self, state, player):
        return [state]


class TableRules(Rules):
    movers: Words
    legal: Bytes
    children: Words
    rewards: Array
    chance: bool

    @kernel
    def reset(self, state, stream):
        state[0] = 0

    @kernel
    def step(self, state, actions, rewards, stream):
        outcome = random_below(stream, OUTCOMES) if self.chance else 0
        for seat in range(2):
            rewards[seat] = self.rewards[state[0], actions[0], outcome, seat]
        state[0] = self.children[state[0], actions[0], outcome]

    @kernel(inline=True)
    def status(self, state):
        for action in range(ACTIONS):
            if self.legal[state[0], action]:
                return RUNNING
        return TERMINATED

    @kernel(inline=True)
    def player(self, state):
        return self.movers[state[0]]

    @kernel
    def observe(self, state, player, observation):
        observation[0] = state[0]

    @kernel
    def mask(self, state, player, mask):
        for action in range(ACTIONS):
            mask[action] = self.legal[state[0], action] * (player == self.movers[state[0]])


class CompiledRandomGame(Drawn, Game):
    name, state_size = "compiled_random_game", 1

    def __init__(self, *, seed=0, chance=False, declares=False, general_sum=False):
        self.draw(seed, chance, declares, general_sum)
        self.rules = TableRules(**self.tables._asdict(), chance=chance)


def unfinished_states(game):
    """A state for each unfinished position that play reaches, the start first."""
    found, waiting = {}, [game.initial_state(0)]
    while waiting:
        state = waiting.pop()
        if not state.is_over and found.setdefault(position_of(state), state) is state:
            seeds = range(2 * OUTCOMES if game.chance else 1)
            waiting += [state.play(each, seed) for each in state.legal_actions() for seed in seeds]
    return list(found.values())


def position_of(state):
    return int(state.observation(0)[0])


def action_values(state, depth=math.inf):
    """For each legal action, the mover's expected rewards still to come, within `depth` plies.

    Each player maximises its own. Where a general-sum game leaves it a tie, it plays the lowest.
    """
    returns = _expectimax(state.game, position_of(state), depth)
    return {action: float(each[state.player]) for action, each in returns.items()}


@functools.cache
def _expectimax(game, position, depth):
    """Both seats' expected returns after each legal action."""
    tables, returns = game.tables, {}
    for action in np.flatnonzero(tables.legal[position]).tolist() if depth else ():
        total = np.zeros(2)
        for outcome, child in enumerate(tables.children[position, action].tolist()):
            choices, seat = _expectimax(game, child, depth - 1).values(), tables.movers[child]
            later = max(choices, key=lambda each, seat=seat: each[seat], default=0)
            total += tables.rewards[position, action, outcome] + later
        returns[action] = total / OUTCOMES
    return returns
