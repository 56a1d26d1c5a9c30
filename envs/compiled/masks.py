"""Reading action masks a vector at a time."""

from plyground.envs.arrays import Array
from plyground.envs.compiled.bits import count_bits, nth_index
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import load, nonzero_bits


@kernel(inline=True)
def mask_bits(mask: Array, start: int) -> int:
    """A bit for each of the 64 entries from `start`, or for as many as a C-contiguous mask has."""
    end = len(mask)
    count = end - start
    if count >= 64:
        return int(nonzero_bits(load(mask, start, 64)))
    # Two loads that overlap cover the entries with no loop, and read nothing beyond them.
    if count >= 32:
        low, high = nonzero_bits(load(mask, start, 32)), nonzero_bits(load(mask, end - 32, 32))
        return int(low | high << count - 32)
    if count >= 16:
        low, high = nonzero_bits(load(mask, start, 16)), nonzero_bits(load(mask, end - 16, 16))
        return int(low | high << count - 16)
    if count >= 8:
        low, high = nonzero_bits(load(mask, start, 8)), nonzero_bits(load(mask, end - 8, 8))
        return int(low | high << count - 8)
    if count >= 4:
        low, high = nonzero_bits(load(mask, start, 4)), nonzero_bits(load(mask, end - 4, 4))
        return int(low | high << count - 4)
    if count >= 2:
        low, high = nonzero_bits(load(mask, start, 2)), nonzero_bits(load(mask, end - 2, 2))
        return int(low | high << count - 2)
    return int(count == 1 and mask[start] != 0)


@kernel(inline=True)
def allows_any(mask: Array) -> bool:
    start = 0
    while start < len(mask) and mask_bits(mask, start) == 0:
        start += 64
    return start < len(mask)


@kernel
def count_allowed(mask: Array) -> int:
    count = 0
    for start in range(0, len(mask), 64):
        count += count_bits(mask_bits(mask, start))
    return count


@kernel
def nth_allowed(mask: Array, skipped: int) -> int:
    """The nonzero entry that has `skipped` others before it; 0 if there is none."""
    for start in range(0, len(mask), 64):
        bits = mask_bits(mask, start)
        if skipped < count_bits(bits):
            return start + nth_index(bits, skipped)
        skipped -= count_bits(bits)
    return 0
