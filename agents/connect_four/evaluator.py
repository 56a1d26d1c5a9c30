"""`eval=threats`: a hand-made Connect Four evaluator.

A threat is an empty cell that would complete a four. As the board fills, the first player tends
to get the cells of rows 1, 3 and 5 from the bottom, so threats count most on a player's own rows.
"""

from typing import ClassVar, cast

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import count_bits, without_lowest, word, wrapping_add
from plyground.envs.compiled.kernel import kernel
from plyground.envs.connect_four.game import ConnectFour
from plyground.envs.connect_four.rules import (
    BOARD,
    BOTTOM_ROW,
    STRIDE,
    Stones,
    completions,
    landing_cells,
)
from plyground.envs.connect_four.sized_rules import SizedRules
from plyground.envs.game import Game

_ODD_ROWS = BOTTOM_ROW * 0b010101
_STONE_IN_OPEN_LINE, _THREAT, _THREAT_ON_OWN_ROW, _UNSTOPPABLE = 1, 4, 10, 500
# On other boards stones count squared, so threats must count more too.
_SIZED_WEIGHT = 3


class Threats(Evaluator):
    scale: ClassVar[float] = 32.0

    @kernel
    def evaluate(self, position: Stones, player: int) -> float:
        own, filled = position
        other, empty = own ^ filled, BOARD & ~filled
        own_threats, other_threats = completions(own) & empty, completions(other) & empty
        value = _verdict(own_threats, other_threats, landing_cells(filled))
        if value == 0:
            own_rows = ~_ODD_ROWS if count_bits(filled) & 1 else _ODD_ROWS
            # A threat just above one of the other's never comes into play.
            value = _side(own, empty, own_threats & ~(other_threats << 1), own_rows)
            value -= _side(other, empty, other_threats & ~(own_threats << 1), ~own_rows)
        return float(value if player == MOVER else -value)


@kernel(inline=True)
def _verdict(own_threats: int, other_threats: int, playable: int) -> int:
    """Whether the mover wins at once, or cannot stop the other. Otherwise 0."""
    forced = other_threats & playable
    if own_threats & playable:
        return _UNSTOPPABLE
    return -_UNSTOPPABLE if without_lowest(forced) or forced << 1 & other_threats else 0


@kernel(inline=True)
def _side(stones: int, empty: int, threats: int, own_rows: int) -> int:
    in_lines = 0
    for step in (STRIDE - 1, STRIDE, STRIDE + 1):
        pairs = (stones | empty) & ((stones | empty) >> step)
        open_lines = pairs & (pairs >> 2 * step)
        for place in range(4):
            in_lines += count_bits(open_lines & (stones >> place * step))
    return _STONE_IN_OPEN_LINE * in_lines + _worth(threats, own_rows)


@kernel(inline=True)
def _worth(threats: int, own_rows: int) -> int:
    return _THREAT * count_bits(threats) + _THREAT_ON_OWN_ROW * count_bits(threats & own_rows)


def make_threats(game: Game) -> Evaluator:
    """Stones in lines that are still open, and threats, above all on the right rows."""
    return Threats()


class OpenLines(Evaluator):
    """For any size: each line that only one player has entered counts its stones, squared."""

    scale: ClassVar[float] = 32.0

    rules: SizedRules
    lines: Words
    first_players_rows: int

    @kernel
    def evaluate(self, position: Stones, player: int) -> float:
        (stones, filled), lead, own_threats, other_threats = position, 0, 0, 0
        most = self.rules.connect - 1
        for line in self.lines:
            own = count_bits(line & stones)
            other = count_bits(line & filled) - own
            lead += (own * own - other * other) * (own == 0 or other == 0)
            own_threats |= line if own == most else 0
            other_threats |= line if other == most else 0
        own_threats, other_threats = own_threats & ~filled, other_threats & ~filled
        own_rows = self.first_players_rows ^ -(count_bits(filled) & 1)
        lead += _SIZED_WEIGHT * _worth(own_threats & ~(other_threats << 1), own_rows)
        lead -= _SIZED_WEIGHT * _worth(other_threats & ~(own_threats << 1), ~own_rows)
        playable = wrapping_add(filled, self.rules.bottom_row)
        value = _verdict(own_threats, other_threats, playable) or lead
        return float(value if player == MOVER else -value)


def make_open_lines(game: ConnectFour) -> Evaluator:
    """Stones in lines that are still open, and cells that would complete one."""
    rules = cast(SizedRules, game.rules)
    cells = set(rules.cells.tolist())
    runs = (
        {cell + step * place for place in range(game.connect)}
        for cell in sorted(cells)
        for step in rules.steps.tolist()
    )
    lines = [word(sum(1 << cell for cell in run)) for run in runs if run <= cells]
    # Once every other column is full, these are the rows that fall to the first player.
    levels = range(game.rows * (game.columns - 1) % 2, game.rows, 2)
    rows = word(sum(rules.bottom_row << level for level in levels))
    return OpenLines(rules=rules, lines=np.array(lines, np.int64), first_players_rows=rows)
