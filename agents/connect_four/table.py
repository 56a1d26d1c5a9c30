"""The solver's transposition table: one word an entry, and no false matches."""

import numpy as np

from plyground.agents.search.sharing import Claims, SearchTable
from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import leading_zeros, prefetch, wrapping_multiply
from plyground.envs.compiled.kernel import kernel
from plyground.envs.connect_four.rules import COLUMNS, STRIDE

FEWEST_BITS, MOST_BITS = 14, 24
NO_BOUND = 32

_KEY_BITS = COLUMNS * STRIDE
_KEY_MASK = (1 << _KEY_BITS) - 1
_ODD_MULTIPLIER = 0x13C6EF372FE95

# An entry, from its lowest bit: the bound, whether it is a lower one, the hash's low bits (its
# high bits chose the slot), the logarithm of the work that it saves, and the age.
_IS_LOWER = 1 << 6
_CHECK_AT, _WORK_AT, _AGE_AT = 7, 43, 49
_CHECK_MASK = (1 << _WORK_AT - _CHECK_AT) - 1
_OLDEST = (1 << 63 - _AGE_AT) - 1
_IDENTITY = _OLDEST << _AGE_AT | _CHECK_MASK << _CHECK_AT


@kernel(inline=True)
def hash_key(key: int) -> int:
    """One to one: an odd multiplier permutes the keys."""
    return wrapping_multiply(key, _ODD_MULTIPLIER) & _KEY_MASK


class Bounds(SearchTable):
    """Pairs of entries: one keeps the costliest result, and one the latest.

    Entries of an earlier age count as empty, so a solve never depends on the ones before it.
    """

    entries: Words
    shift: int = 0

    def share(self, claims: Claims) -> "_SharedBounds":
        return _SharedBounds(entries=self.entries, claims=claims)

    @kernel
    def begin(self, bits: int) -> None:
        """Forget all, and use `2 ** bits` entries: a small table stays in the processor's cache."""
        self.forget()
        self.shift = _KEY_BITS - bits

    @kernel
    def forget(self) -> None:
        if self.age == _OLDEST:
            for index in range(len(self.entries)):
                if self.entries[index]:
                    self.entries[index] = 0
            self.age = 0
        self.age += 1

    @kernel(inline=True)
    def _pair(self, hashed: int) -> int:
        return hashed >> self.shift & (1 << MOST_BITS) - 2

    @kernel(inline=True)
    def _identity(self, hashed: int) -> int:
        return self.age << _AGE_AT | (hashed & _CHECK_MASK) << _CHECK_AT

    @kernel(inline=True)
    def prefetch(self, hashed: int) -> None:
        prefetch(self.entries, self._pair(hashed))

    @kernel(inline=True)
    def find(self, hashed: int) -> tuple[int, int]:
        """The lowest and highest score that the position may have."""
        index, identity = self._pair(hashed), self._identity(hashed)
        costliest, latest = self.entries[index], self.entries[index + 1]
        entry = latest if latest & _IDENTITY == identity else 0
        entry = costliest if costliest & _IDENTITY == identity else entry
        bound = (entry & _IS_LOWER - 1) - NO_BOUND
        low = bound if entry & _IS_LOWER else -NO_BOUND
        return low, bound if (entry != 0) & (entry & _IS_LOWER == 0) else NO_BOUND

    @kernel(inline=True)
    def store(self, hashed: int, bound: int, is_lower: bool, nodes: int) -> None:
        index, identity = self._pair(hashed), self._identity(hashed)
        work = 64 - leading_zeros(nodes)
        entry = identity | work << _WORK_AT | _IS_LOWER * is_lower | bound + NO_BOUND
        held = self.entries[index]
        # The age lies above the work, so one comparison weighs both.
        yields = (held >> _WORK_AT <= entry >> _WORK_AT) | (held & _IDENTITY == identity)
        self.entries[index + 1 - yields] = entry


class _SharedBounds(Bounds):
    """An entry is one word, so no thread ever reads half of one."""

    @kernel(inline=True)
    def forget(self) -> None:
        """The table's owner has done that for all threads."""


def make_bounds(bits: int) -> Bounds:
    return Bounds(entries=np.zeros(1 << bits, np.int64))
