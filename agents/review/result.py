"""A reviewed game: its totals, its worst moves, its table and its graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from plyground.agents.review.moves import ReviewedMove
from plyground.envs.game import Game
from plyground.support.console import format_table

WORST_SHOWN = 3
_MASTERS_SHOWN = 3
_GRAPH_ROWS, _GRAPH_COLUMNS, _COLUMNS_A_TICK = 8, 70, 10


@dataclass(frozen=True, repr=False)
class Review:
    """
    Attributes:
        moves: In the order of play, without forced passes.
        players: By seat, its colour or number, and any name that the file gave.
        opening: How many steps a match played for the players. They count against nobody.
    """

    game: Game
    moves: Sequence[ReviewedMove]
    players: Sequence[str]
    finished: bool
    event: str = ""
    opening: int = 0

    @property
    def unit(self) -> str:
        return self.moves[0].unit

    def total(self, seat: int) -> float:
        return math.fsum(move.loss for move in self._chosen(seat))

    def worst(self, seat: int) -> list[ReviewedMove]:
        """Up to three moves that lost something, the worst first."""
        own = (move for move in self._chosen(seat) if move.loss)
        return sorted(own, key=lambda move: -move.loss)[:WORST_SHOWN]

    def to_dict(self) -> dict[str, Any]:
        players = [
            {
                "name": name,
                "total": self.total(seat),
                "exact": self._is_exact(seat),
                "worst": [move.to_dict(self.game) for move in self.worst(seat)],
            }
            for seat, name in enumerate(self.players)
        ]
        facts = {"game": self.game.spec, "event": self.event, "finished": self.finished}
        moves = [move.to_dict(self.game) for move in self.moves]
        facts |= {"opening": self.opening, "unit": self.unit}
        return facts | {"players": players, "moves": moves}

    def __repr__(self) -> str:
        return f"<review of {len(self.moves)} moves of {self.game.spec}>"

    def __str__(self) -> str:
        title = ", ".join(filter(None, (" against ".join(self.players), self.event)))
        notes = f"Values are the mover's after the move, in {self.unit}."
        notes += "\nA ~ marks a loss that is an estimate."
        notes += "" if self.finished else "\nThe game stops before its end."
        if given := [move.number for move in self.moves if move.given]:
            notes += f"\nThe totals leave out the match's opening, which ends at move {given[-1]}."
        summaries = "\n".join(map(self._summary, range(len(self.players))))
        heading = f"{self.game.spec}: {title}\n{notes}"
        return "\n\n".join([heading, self._table(), self._graph(), summaries])

    def _chosen(self, seat: int) -> list[ReviewedMove]:
        return [move for move in self.moves if move.player == seat and not move.given]

    def _is_exact(self, seat: int) -> bool:
        return all(move.exact for move in self._chosen(seat))

    def _summary(self, seat: int) -> str:
        name, total = self.game.format_action, _amount(self.total(seat), self._is_exact(seat))
        worst = ", ".join(
            f"{move.number}. {name(move.action)} ({_amount(move.loss, move.exact)}, "
            f"best {name(move.best)})"
            for move in self.worst(seat)
        )
        return f"{self.players[seat]} lost {total} in all." + (f" Worst: {worst}." if worst else "")

    def _table(self) -> str:
        name, seats = self.game.format_action, seat_names(self.game)
        rows = [
            (
                move.number,
                seats[move.player],
                name(move.action),
                _signed(move.value),
                _amount(move.loss, move.exact),
                name(move.best) if move.best != move.action else "",
                self._masters(move),
            )
            for move in self.moves
        ]
        header = ("", "player", "move", "value", "loss", "best", "masters")
        shown = len(header) - (self.moves[0].masters is None)
        return format_table(header[:shown], (row[:shown] for row in rows))

    def _masters(self, move: ReviewedMove) -> str:
        if move.masters is None or not move.masters.games:
            return ""
        counts = move.masters.counts
        others = [action for action in counts if action != move.action][:_MASTERS_SHOWN]
        listed = ", ".join(f"{self.game.format_action(each)} {counts[each]:,}" for each in others)
        own = f"{counts.get(move.action, 0):,} of {move.masters.games:,}"
        is_unanimous = counts.get(move.action) == move.masters.games
        return own if is_unanimous else f"{own} ({listed})"

    def _graph(self) -> str:
        """A column for each move, or in a long game for the last of every few."""
        game, stride = self.game, math.ceil(len(self.moves) / _GRAPH_COLUMNS)
        moves = self.moves[::-stride][::-1]
        heights = [move.height(game) for move in moves]
        low, high = min(heights), max(heights)
        if game.zero_sum:
            high = max(high, -low) or 1
            low = -high
        size = (high - low) / _GRAPH_ROWS
        rows = _GRAPH_ROWS if size else 0
        levels = [round((height - low) / size) if size else 0 for height in heights]
        # A lead is a bar from the middle. Other values are points, marked with the mover's number.
        lines = []
        for row in range(rows, -1, -1):
            if game.zero_sum:
                middle = rows // 2
                bars = (min(level, middle) <= row <= max(level, middle) for level in levels)
                marks = "-" * len(moves) if row == middle else "".join(" #"[bar] for bar in bars)
            else:
                pairs = zip(moves, levels, strict=True)
                marks = "".join(str(m.player + 1) if level == row else " " for m, level in pairs)
            lines.append(f"{_signed(low + row * size):>7} |{marks}".rstrip())
        ticks = "".join(f"{move.number:<{_COLUMNS_A_TICK}}" for move in moves[::_COLUMNS_A_TICK])
        whose = f"{seat_names(game)[0]}'s lead" if game.zero_sum else "The mover's value"
        return "\n".join([f"{whose} after each move", *lines, f"{'':9}{ticks}".rstrip()])


def seat_names(game: Game) -> list[str]:
    named = [seat.name for seat in game.picture(game.initial_state(0)).seats]
    return named or [f"Player {seat + 1}" for seat in range(game.players)]


def _amount(value: float, exact: bool = True) -> str:
    """Two decimals, or more where those would show a loss as none."""
    text = f"{round(value, 2):.12g}" if abs(value) >= 0.01 else f"{value:.1g}"
    return text if exact else f"~{text}"


def _signed(value: float) -> str:
    return f"{round(value, 2):+.12g}" if round(value, 2) else "0"
