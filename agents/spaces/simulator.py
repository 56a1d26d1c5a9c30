"""How a compiled search plays any two-player game: through numbered slots that hold states.

A game's compiled rules run inline. A game in plain Python is called back, one move at a time.
"""

import itertools
import random
from functools import partial
from typing import Any, Self

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.board_rules import PASS, BoardRules, GridRules
from plyground.envs.compiled.bits import count_bits, lowest_index, prefetch, without_lowest
from plyground.envs.compiled.callback import call_python
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, random_allowed, random_below, random_seed
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, Rules
from plyground.envs.state import State
from plyground.envs.stone_rules import StoneRules

# The mover of a finished game.
OVER = -1

_MOST_NUMBERED = 1 << 20
_LEGAL, _PLAY, _OBSERVE, _KEY, _PLAYOUT = range(5)


class Simulator(Compiled):
    """A copy starts with empty slots. One simulator serves one thread.

    Attributes:
        rewards: What the last `play` or `playout` paid each seat. Both return seat 0's.
    """

    rewards: Floats

    def load(self, slot: int, state: State) -> None:
        raise NotImplementedError

    def state(self, slot: int) -> State:
        raise NotImplementedError

    def forget(self) -> None:
        """Keys from before this call may stand for other states after it."""

    @kernel(inline=True)
    def prefetch(self, slot: int) -> None:
        """Start fetching a state into the processor's cache."""

    @kernel(inline=True)
    def margin(self, slot: int) -> int:
        """Seat 0's score in a finished game that has scores, such as discs. Otherwise 0."""
        return 0

    @kernel(inline=True)
    def allows(self, slot: int, action: int) -> bool:
        """Whether an action is legal, if the rules can say so without listing the others."""
        return False

    @kernel
    def mover(self, slot: int) -> int:
        """The seat to move, or `OVER`."""
        raise NotImplementedError

    @kernel
    def legal(self, slot: int, actions: Words) -> int:
        """List the legal actions of an unfinished game in rising order, and count them."""
        raise NotImplementedError

    @kernel
    def play(self, source: int, target: int, action: int, stream: Words) -> float:
        """Put the state after a legal action in `target`, which may be `source`."""
        raise NotImplementedError

    @kernel
    def observe(self, slot: int, observation: Array) -> None:
        """Write the mover's flattened observation."""
        raise NotImplementedError

    @kernel
    def key(self, slot: int) -> int:
        """A well-mixed 64-bit hash of the state."""
        raise NotImplementedError

    @kernel
    def playout(self, source: int, spare: int, stream: Words) -> float:
        """Play an unfinished game at random, up to its `endless_after`. It overwrites `spare`."""
        raise NotImplementedError

    def __reduce__(self) -> Any:
        return make_simulator, vars(self)["recipe"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return make_simulator(*vars(self)["recipe"])  # type: ignore[return-value]


class RulesSimulator(Simulator):
    rules: Rules
    states: Words  # (slots, state size)
    move: Words
    mask: Bytes
    endless_after: int

    def load(self, slot: int, state: State) -> None:
        self.states[slot] = state.words

    def state(self, slot: int) -> State:
        return State.from_words(vars(self)["recipe"][0], self.states[slot])

    @kernel(inline=True)
    def prefetch(self, slot: int) -> None:
        prefetch(self.states, slot * self.states.shape[1])

    @kernel(inline=True)
    def mover(self, slot: int) -> int:
        state = self.states[slot]
        return int(self.rules.player(state)) if self.rules.status(state) == RUNNING else OVER

    @kernel(inline=True)
    def allows(self, slot: int, action: int) -> bool:
        state = self.states[slot]
        return self.rules.allows(state, self.rules.player(state), action, self.mask)

    @kernel(inline=True)
    def legal(self, slot: int, actions: Words) -> int:
        state, count = self.states[slot], 0
        self.rules.mask(state, self.rules.player(state), self.mask)
        for first in range(0, len(self.mask), 64):
            bits = mask_bits(self.mask, first)
            while bits:
                actions[count] = first + lowest_index(bits)
                bits, count = without_lowest(bits), count + 1
        return count

    @kernel(inline=True)
    def play(self, source: int, target: int, action: int, stream: Words) -> float:
        state = self.states[target]
        if source != target:
            for index in range(len(state)):
                state[index] = self.states[source, index]
        self.move[0] = action
        self.rules.step(state, self.move, self.rewards, stream)
        return float(self.rewards[0])

    @kernel(inline=True)
    def observe(self, slot: int, observation: Array) -> None:
        self.rules.observe(self.states[slot], self.rules.player(self.states[slot]), observation)

    @kernel(inline=True)
    def key(self, slot: int) -> int:
        key = 0
        for word in self.states[slot]:
            key = combine(word, key)
        return key

    @kernel
    def playout(self, source: int, spare: int, stream: Words) -> float:
        first = second = 0.0
        for _ in range(self.endless_after):
            self.rules.mask(self.states[source], self.rules.player(self.states[source]), self.mask)
            first += self.play(source, spare, random_allowed(stream, self.mask), stream)
            second += self.rewards[1]
            if self.mover(source := spare) == OVER:
                break
        self.rewards[0], self.rewards[1] = first, second
        return first


class GridSimulator(RulesSimulator):
    rules: GridRules

    @kernel(inline=True)
    def margin(self, slot: int) -> int:
        state = self.states[slot]
        return self.rules.final_score(state) * (1 - 2 * self.rules.player(state))


class BoardSimulator(GridSimulator):
    rules: BoardRules

    @kernel(inline=True)
    def legal(self, slot: int, actions: Words) -> int:
        bits = self.rules.legal(self.rules.position(self.states[slot]))
        actions[0], count = PASS, count_bits(bits)
        for index in range(count):
            actions[index], bits = lowest_index(bits), without_lowest(bits)
        return max(count, 1)


class StoneSimulator(GridSimulator):
    """Every empty cell stays legal, so a playout lists them only once."""

    empty: Words

    @kernel
    def playout(self, source: int, spare: int, stream: Words) -> float:
        empty, paid = self.empty, 0.0
        for last in range(self.legal(source, empty) - 1, -1, -1):
            index = random_below(stream, last + 1)
            paid = self.play(source, spare, empty[index], stream)
            empty[index] = empty[last]
            if self.mover(source := spare) == OVER:
                break
        return paid


class PythonSimulator(Simulator):
    """`host` is the address of the `_Slots` that answers, and fills the arrays."""

    host: int
    movers: Words
    actions: Words
    observation: Array

    def load(self, slot: int, state: State) -> None:
        vars(self)["slots"].states[slot] = state
        self.movers[slot] = OVER if state.is_over else state.player

    def state(self, slot: int) -> State:
        state: State = vars(self)["slots"].states[slot]
        return state

    def forget(self) -> None:
        vars(self)["slots"].forget()

    @kernel(inline=True)
    def mover(self, slot: int) -> int:
        return int(self.movers[slot])

    @kernel
    def legal(self, slot: int, actions: Words) -> int:
        count = int(call_python(self.host, (_LEGAL, slot)))
        for index in range(count):
            actions[index] = self.actions[index]
        return count

    @kernel(inline=True)
    def play(self, source: int, target: int, action: int, stream: Words) -> float:
        return call_python(self.host, (_PLAY, source, target, action, random_seed(stream)))

    @kernel
    def observe(self, slot: int, observation: Array) -> None:
        call_python(self.host, (_OBSERVE, slot))
        for index in range(len(observation)):
            observation[index] = self.observation[index]

    @kernel(inline=True)
    def key(self, slot: int) -> int:
        return combine(int(call_python(self.host, (_KEY, slot))), 0)

    @kernel(inline=True)
    def playout(self, source: int, spare: int, stream: Words) -> float:
        return call_python(self.host, (_PLAYOUT, source, random_seed(stream)))


class _Slots:
    """The Python half of a `PythonSimulator`."""

    def __init__(self, game: Game, count: int) -> None:
        self.states: list[Any] = [None] * count
        self.rewards, self.movers = np.zeros(2), np.zeros(count, np.int64)
        self.actions = np.zeros(game.action_count, np.int64)
        self.observation = np.zeros(game.observation_shape, game.observation_dtype).reshape(-1)
        self._stream = np.zeros(1, np.int64)
        self.forget()

    def forget(self) -> None:
        # Not Python's own hashes: those of -1 and -2 are equal, and a text's differs in each run.
        self._numbers: dict[object, int] = {}
        self._counter = itertools.count()

    def __call__(self, question: int, slot: int, *numbers: int) -> float:
        state = self.states[slot]
        if question == _PLAY:
            target, action, self._stream[0] = numbers
            self.states[target] = child = state.step((action,), self._stream)
            self.movers[target] = OVER if child.is_over else child.player
            self.rewards[0], self.rewards[1] = rewards = child.rewards
            return float(rewards[0])
        if question == _LEGAL:
            legal = state.legal_actions()
            self.actions[: len(legal)] = legal
            return len(legal)
        if question == _PLAYOUT:
            return self._play_out(state, numbers[0])
        if question == _KEY:
            if len(self._numbers) >= _MOST_NUMBERED:
                self._numbers.clear()
            return self._numbers.setdefault(state.value, next(self._counter))
        self.observation[:] = state.observation().reshape(-1)
        return 0

    def _play_out(self, state: State, seed: int) -> float:
        choose, stream, first, second = random.Random(seed).choice, self._stream, 0.0, 0.0
        stream[0] = seed
        for _ in range(state.game.endless_after):
            state = state.step((choose(state.legal_actions()),), stream)
            rewards = state.rewards
            first, second = first + rewards[0], second + rewards[1]
            if state.is_over:
                break
        self.rewards[:] = first, second
        return first


def places_stones(rules: Rules, *also: str) -> bool:
    """Whether the rules move as `StoneRules` do, and `also` keep these kernels of theirs."""
    names = "mask", "step", *also
    return all(getattr(type(rules), name) is vars(StoneRules)[name] for name in names)


def make_simulator(game: Game, slots: int) -> Simulator:
    simulator: Simulator
    if game.compiled:
        rules, width = game.rules, game.action_count
        kind: Any = GridSimulator if isinstance(rules, GridRules) else RulesSimulator
        if isinstance(rules, BoardRules):
            kind = BoardSimulator
        elif places_stones(rules):
            kind = partial(StoneSimulator, empty=np.zeros(width, np.int64))
        simulator = kind(
            rules=rules,
            states=np.zeros((slots, game.state_size), np.int64),
            move=np.zeros(1, np.int64),
            rewards=np.zeros(2),
            mask=np.zeros(width, np.int8),
            endless_after=game.endless_after,
        )
    else:
        host = _Slots(game, slots)
        simulator = PythonSimulator(
            host=id(host),
            rewards=host.rewards,
            movers=host.movers,
            actions=host.actions,
            observation=host.observation,
        )
        vars(simulator)["slots"] = host
    vars(simulator)["recipe"] = game, slots
    return simulator
