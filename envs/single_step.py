"""Kernels for a table of one game, where the cost of each call and argument outweighs the rules."""

from plyground.envs.arrays import Array, Bytes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.table import Table, unsigned

REFUSED, AWAITS_OTHERS, STEPPED = 0, 1, 2


@kernel
def play_one(table: Table, action: int) -> int:
    """Take the turn if the action, which must be in range, is legal. The game must be running."""
    if not table.rules.allows(table.states[0], table.turns[0], action, table.spare_masks[0]):
        return REFUSED
    return STEPPED if table.take_turn(unsigned(0), action) else AWAITS_OTHERS


@kernel
def observe_one(table: Table, seat: int, may_move: bool, observation: Array, mask: Bytes) -> None:
    table.rules.observe(table.states[0], seat, observation)
    if may_move:
        table.rules.mask(table.states[0], seat, mask)
