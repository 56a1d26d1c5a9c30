"""A clock for a whole game, and how much of it a move may take."""

from dataclasses import dataclass

# What is held back: a share of the time, and some for what each move costs beside its search.
_SHARE_SPENT, _SECONDS_LOST_A_MOVE = 0.9, 0.0002
_LEAST_SECONDS = 0.0001
# Moves that seem to need no thought may need some, and this many shares are kept for them.
_SPARE_MOVES = 1.5


@dataclass
class Clock:
    """`seconds` are left: of the main time while `stones` is 0, and then for that many moves.

    Attributes:
        lag: The seconds that each move loses on its way to whoever keeps the time.
    """

    seconds: float
    period_seconds: float = 0
    period_stones: int = 0
    stones: int = 0
    lag: float = _SECONDS_LOST_A_MOVE

    def allowance(self, moves_left: float, quick_moves: float = 0) -> float:
        """Seconds for the next of the player's own moves. The last few may take no thought."""
        slow_moves = min(max(moves_left - quick_moves, 1) + _SPARE_MOVES, max(moves_left, 1))
        if self.stones:
            share = self.seconds / min(self.stones, max(moves_left, 1))
        else:
            share = (self.seconds - self.lag * max(moves_left - slow_moves, 0)) / slow_moves
            if self.period_stones:
                share += self.period_seconds / self.period_stones
        return max(_SHARE_SPENT * share - self.lag, _LEAST_SECONDS)

    def spend(self, seconds: float) -> None:
        self.seconds -= seconds
        if not self.stones and self.period_stones and self.seconds <= 0:
            self.seconds, self.stones = self.seconds + self.period_seconds, self.period_stones
        if self.stones == 1:
            self.seconds, self.stones = self.period_seconds, self.period_stones
        elif self.stones:
            self.stones -= 1
