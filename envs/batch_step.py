"""One step of a whole batch, in one call: move, restart what has finished, and observe."""

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED
from plyground.envs.table import Start, Table, unsigned

# Short loops keep their arrays in registers, and a block of games stays in the cache between them.
_BLOCK = 64


@kernel(inline=True)
def _are_legal(table: Table, actions: Words, first: int, last: int) -> bool:
    rules, spare_mask = table.rules, table.spare_masks[first]
    for row in range(unsigned(first), unsigned(last)):
        state = table.states[row]
        for mover in range(table.movers()):
            action = actions[row, mover]
            if unsigned(action) >= unsigned(len(spare_mask)):
                return False
            if not rules.allows(state, rules.player(state) + mover, action, spare_mask):
                return False
    return True


@kernel
def step_batch(
    table: Table,
    start: Start,
    actions: Words,
    judged: bool,
    observations: Array,
    masks: Bytes,
    rewards: Floats,
    terminated: Array,
    truncated: Array,
    finals: Array,
    first: int,
    last: int,
) -> bool:
    """`observations`, `masks` and `finals` have a flat row for each mover of each game.

    With no rows of `actions` it only observes, and with no rows of `finals` it skips those.
    Unless the actions are `judged`, a bad one makes it return False with nothing changed.
    """
    if not judged and not _are_legal(table, actions, first, last):
        return False
    rules, movers = table.rules, table.movers()
    spare_mask = table.spare_masks[first]
    for low in range(first, last, _BLOCK):
        high = min(low + _BLOCK, last)
        rows = range(unsigned(low), unsigned(high))
        if len(actions):
            for row in rows:
                if table.statuses[row] == RUNNING:
                    table.advance(row, actions[row], rewards[row])
        for row in rows:
            terminated[row] = table.statuses[row] == TERMINATED
            truncated[row] = table.statuses[row] == TRUNCATED
        if len(finals):
            for row in rows:
                state = table.states[row]
                for mover in range(movers):
                    place = row * unsigned(movers) + unsigned(mover)
                    rules.observe(state, rules.player(state) + mover, finals[place])
        # `RUNNING` is 0. A walk over bits has no branch a game for the processor to guess.
        finished = mask_bits(table.statuses[:high], low)
        while finished:
            table.begin(unsigned(low + lowest_index(finished)), start, spare_mask)
            finished = without_lowest(finished)
        for row in rows:
            state = table.states[row]
            for mover in range(movers):
                seat, place = rules.player(state) + mover, row * unsigned(movers) + unsigned(mover)
                rules.mask(state, seat, masks[place])
                rules.observe(state, seat, observations[place])
    return True
