"""One step of a whole batch, in one pass: move, restart what has finished, and observe."""

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED
from plyground.envs.table import Start, Table


@kernel
def step_batch(
    table: Table,
    start: Start,
    actions: Words,
    observations: Array,
    masks: Bytes,
    rewards: Floats,
    terminated: Array,
    truncated: Array,
    finals: Array,
    first: int,
    last: int,
) -> None:
    """`observations`, `masks` and `finals` have the shape (games, movers, size).

    With no rows of `actions` it only observes, and with no rows of `finals` it skips those.
    """
    rules = table.rules
    for row in range(max(first, 0), last):
        state = table.states[row]
        if len(actions) and table.statuses[row] == RUNNING:
            table.advance(row, actions[row], rewards[row])
        status = table.statuses[row]
        terminated[row], truncated[row] = status == TERMINATED, status == TRUNCATED
        if len(finals):
            for mover in range(finals.shape[1]):
                rules.observe(state, rules.player(state) + mover, finals[row, mover])
        if status != RUNNING:
            table.begin(row, start, table.spare_masks[first])
        for mover in range(masks.shape[1]):
            seat = rules.player(state) + mover
            rules.observe(state, seat, observations[row, mover])
            rules.mask(state, seat, masks[row, mover])
