"""A player's clock under GTP's time settings: main time, and then Canadian byo-yomi."""

from dataclasses import dataclass

# What is held back for the pipes and the controller: a share of the time, and some for each move.
_SHARE_SPENT, _SECONDS_LOST_A_MOVE = 0.9, 0.01
_LEAST_SECONDS = 0.001


@dataclass
class Clock:
    """`seconds` are left: of the main time while `stones` is 0, and then for that many moves."""

    seconds: float
    period_seconds: float = 0
    period_stones: int = 0
    stones: int = 0

    def allowance(self, moves_left: int) -> float:
        """Seconds for the next move, with at most this many of the player's own to come."""
        if self.stones:
            share = self.seconds / min(self.stones, moves_left)
        else:
            share = self.seconds / moves_left
            if self.period_stones:
                share += self.period_seconds / self.period_stones
        return max(_SHARE_SPENT * share - _SECONDS_LOST_A_MOVE, _LEAST_SECONDS)

    def spend(self, seconds: float) -> None:
        """Count a move, for a controller that does not say how much time is left."""
        self.seconds -= seconds
        if not self.stones and self.period_stones and self.seconds <= 0:
            self.seconds, self.stones = self.seconds + self.period_seconds, self.period_stones
        if self.stones == 1:
            self.seconds, self.stones = self.period_seconds, self.period_stones
        elif self.stones:
            self.stones -= 1
