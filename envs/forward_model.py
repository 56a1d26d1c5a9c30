"""The kernels behind `State`. They take and return `bytes`, so a call makes no NumPy array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.arrays import describe_array
from plyground.envs.compiled.direct import direct
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.rules import RUNNING, Rules

# In place of a status.
REFUSED = -1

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
    unused_stream: Words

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
        if status == RUNNING and self.rules.allows(self.words, seat, action, self.mask):
            self.move[0] = action
            self.rewards.fill(0.0)
            self.rules.step(self.words, self.move, self.rewards, self.unused_stream)
            status, seat = self._turn()
        else:
            status = REFUSED
        words, rewards = self.words, self.rewards
        return _as_bytes(words, len(words)), _as_bytes(rewards, len(rewards)), status, seat

    @kernel(inline=True)
    def _load(self, packed: bytes) -> None:
        for index in range(len(self.raw)):
            self.raw[index] = packed[index]

    @kernel(inline=True)
    def _turn(self) -> tuple[int, int]:
        status, seat = self.rules.status(self.words), self.rules.player(self.words)
        return int(np.int64(status)), int(np.int64(seat))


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
        unused_stream=np.zeros(1, np.int64),
    )
    return direct(model)
