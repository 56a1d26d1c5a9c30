"""The kernels behind `State`. They take and return `bytes`, so a call makes no NumPy array."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.arrays import describe_array
from plyground.envs.compiled.bits import wrapping_multiply
from plyground.envs.compiled.direct import direct
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.rules import RUNNING, Rules
from plyground.support.errors import check_integer

# In place of a status.
REFUSED = -1

_HALF = (1 << 32) - 1
_BYTES = types.Bytes(types.uint8, 1, "C", readonly=True)


def _emit_as_bytes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    data = builder.bitcast(array.data, cgutils.voidptr_t)
    return describe_array(context, builder, _BYTES, data, [builder.mul(args[1], array.itemsize)])


@intrinsic
def _view_as_bytes(typing_context: Any, array: Any, count: Any) -> Any:
    return _BYTES(array, types.int64), _emit_as_bytes


# The first items of an array, which numba copies into a `bytes` when a kernel returns them.
_as_bytes: Callable[[Array, int], bytes] = _view_as_bytes


class ForwardModel(Compiled):
    """Its kernels keep the GIL, so that any number of threads can share its scratch space."""

    rules: Rules
    words: Words
    raw: Array  # the bytes of `words`
    move: Words
    rewards: Floats
    mask: Bytes
    listed: Words
    stream: Words

    @kernel(gil=True)
    def turn(self, packed: bytes) -> tuple[int, int]:
        """The status and the seat to move."""
        self._load(packed)
        return self._turn()

    @kernel(gil=True, allocates=True)
    def legal(self, packed: bytes, seat: int) -> bytes:
        """The legal actions, as words."""
        self._load(packed)
        self.rules.mask(self.words, seat, self.mask)
        count = 0
        for action in range(len(self.mask)):
            self.listed[count] = action
            count += self.mask[action] != 0
        return _as_bytes(self.listed, count)

    @kernel(gil=True, allocates=True)
    def play(self, packed: bytes, action: int) -> tuple[bytes, bytes, int, int]:
        """In a game of turns without chance: the next state, the rewards, and then `turn`."""
        self._load(packed)
        status, seat = self._turn()
        self.move[0] = action
        is_legal = status == RUNNING and self.rules.allows(self.words, seat, action, self.mask)
        return self._step(self.move, is_legal)

    @kernel(gil=True, allocates=True)
    def play_any(self, packed: bytes, actions: Words, chance: int) -> tuple[bytes, bytes, int, int]:
        """`play` in any game that is running. `chance` is where the stream starts."""
        self._load(packed)
        self.stream[0], seat, is_legal = chance, self.rules.player(self.words), True
        for mover in range(len(actions)):
            is_legal &= self.rules.allows(self.words, seat + mover, actions[mover], self.mask)
        return self._step(actions, is_legal)

    @kernel(inline=True, allocates=True)
    def _step(self, actions: Words, is_legal: bool) -> tuple[bytes, bytes, int, int]:
        words, rewards, status, seat = self.words, self.rewards, REFUSED, 0
        if is_legal:
            rewards.fill(0.0)
            self.rules.step(words, actions, rewards, self.stream)
            status, seat = self._turn()
        return _as_bytes(words, len(words)), _as_bytes(rewards, len(rewards)), status, seat

    @kernel(inline=True)
    def _load(self, packed: bytes) -> None:
        for index in range(len(self.raw)):
            self.raw[index] = packed[index]

    @kernel(inline=True)
    def _turn(self) -> tuple[int, int]:
        status, seat = self.rules.status(self.words), self.rules.player(self.words)
        return int(np.int64(status)), int(np.int64(seat))


def stream_start(seed: int | None) -> int:
    """`derive_seed(seed)`, which by itself takes longer than a step."""
    if seed is None:
        return secrets.randbits(63)
    seed = check_integer("seed", seed, 0)
    return _seed_sequence(seed) if seed < 1 << 63 else derive_seed(seed)


@kernel(gil=True, allocates=True)
def _seed_sequence(seed: int) -> int:
    """The top 63 bits of the first word of NumPy's `SeedSequence(seed)`, with its constants."""
    pool, factor = np.zeros(4, np.int64), 0x43B0D7E5
    pool[0], pool[1] = seed & _HALF, seed >> 32
    for place in range(4):
        pool[place], factor = _hash(pool[place], factor, 0x931E8875)
    for source in range(4):
        for target in range(4):
            if source != target:
                hashed, factor = _hash(pool[source], factor, 0x931E8875)
                kept = wrapping_multiply(0xCA01F9DD, pool[target]) & _HALF
                mixed = (kept - 0x4973F715 * hashed) & _HALF
                pool[target] = mixed ^ mixed >> 16
    low, factor = _hash(pool[0], 0x8B51F9DD, 0x58F38DED)
    high, _ = _hash(pool[1], factor, 0x58F38DED)
    return high << 31 | low >> 1


@kernel(inline=True)
def _hash(half: int, factor: int, step: int) -> tuple[int, int]:
    following = wrapping_multiply(factor, step) & _HALF
    half = wrapping_multiply(half ^ factor, following) & _HALF
    return half ^ half >> 16, following


def make_forward_model(rules: Rules, state_size: int, actions: int, players: int) -> ForwardModel:
    words = np.zeros(state_size, np.int64)
    model = ForwardModel(
        rules=rules,
        words=words,
        raw=words.view(np.uint8),
        move=np.zeros(1, np.int64),
        rewards=np.zeros(players),
        mask=np.zeros(actions, np.int8),
        listed=np.zeros(actions, np.int64),
        stream=np.zeros(1, np.int64),
    )
    return direct(model)
