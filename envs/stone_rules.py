"""Rules for games in which the players take turns to put a stone on an empty cell."""

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.board_rules import GridRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.rules import RUNNING, TERMINATED

# A state is these words, and then a byte for each cell, row by row.
_STONES, _STATUS, _IS_WON, CELLS = range(4)
# A cell's low bits hold 0, or 1 plus its owner's seat. A game may keep notes in the higher ones.
OWNER = 3


class StoneRules(GridRules):
    """An action is a cell. A game defines `wins`, and a full board with no winner is a draw.

    Attributes:
        planes: 2 for the observer's stones and the other's. A third is all 1 for seat 1.
    """

    rows: int
    columns: int
    planes: int = 2

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # An inherited shortcut may not hold for a new way to win.
        if "wins" in vars(cls) and "may_win" not in vars(cls):
            cls.may_win = vars(StoneRules)["may_win"]  # type: ignore[method-assign]

    @property
    def state_size(self) -> int:
        return CELLS + -(-self.rows * self.columns // 8)

    @kernel
    def wins(self, cells: Bytes, cell: int) -> bool:
        """Whether the stone that was just put on `cell` wins."""
        raise NotImplementedError

    @kernel(inline=True)
    def may_win(self, cells: Bytes, cell: int, stone: int) -> bool:
        """False only if this stone surely cannot win on `cell`, which spares a search the move."""
        return True

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[:] = 0

    @kernel(inline=True)
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        seat = self.player(state)
        self._place(state, actions[0], seat)
        first_seat_result = state[_IS_WON] * (1 - 2 * seat)
        rewards[0], rewards[1] = first_seat_result, -first_seat_result

    @kernel(inline=True)
    def _place(self, state: Words, cell: int, seat: int) -> None:
        cells = state[CELLS:].view(np.int8)
        cells[cell] = 1 + seat
        state[_STONES] += 1
        state[_IS_WON] |= self.wins(cells, cell)
        is_over = state[_IS_WON] or state[_STONES] == self.rows * self.columns
        state[_STATUS] = TERMINATED if is_over else RUNNING

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        return int(state[_STATUS])

    @kernel(inline=True)
    def player(self, state: Words) -> int:
        return int(state[_STONES] & 1)

    @kernel
    def observe(self, state: Words, player: int, observation: Array) -> None:
        cells, count = state[CELLS:].view(np.int8), self.rows * self.columns
        # A constant stride lets each loop be vectorised.
        if self.planes == 2:
            for cell in range(count):
                observation[2 * cell] = cells[cell] >> player & 1
                observation[2 * cell + 1] = cells[cell] >> 1 - player & 1
        else:
            for cell in range(count):
                observation[3 * cell] = cells[cell] >> player & 1
                observation[3 * cell + 1] = cells[cell] >> 1 - player & 1
                observation[3 * cell + 2] = player

    @kernel(inline=True)
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        cells = state[CELLS:].view(np.int8)
        moves_now = player == self.player(state) and state[_STATUS] == RUNNING
        for cell in range(len(mask)):
            mask[cell] = moves_now & (cells[cell] == 0)

    @kernel(inline=True)
    def allows(self, state: Words, player: int, action: int, spare_mask: Bytes) -> bool:
        return bool(state[CELLS:].view(np.int8)[action] == 0)

    @kernel
    def set_board(self, state: Words, observation: Array, seat: int) -> bool:
        """The number of stones says who is to move, whatever `seat` is."""
        own = other = 0
        for first in range(0, len(observation), self.planes):
            own, other = own + observation[first], other + observation[first + 1]
        state[:] = 0
        if not 0 <= other - own <= 1:
            return False
        for plane in range(2):
            if state[_IS_WON]:
                return False
            for cell in range(self.rows * self.columns):
                if observation[self.planes * cell + plane]:
                    self._place(state, cell, (other - own) ^ plane)
        return True

    @kernel
    def final_score(self, state: Words) -> int:
        """A win is worth 1, and 1 more for each cell left empty."""
        return int(-state[_IS_WON] * (1 + self.rows * self.columns - state[_STONES]))
