"""One game, step by step, with the chance that a match would give it."""

from collections.abc import Iterable, Sequence

import numpy as np

from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer

# One action, or in a simultaneous game one for each seat.
Move = int | Sequence[int]

# Seeds in records fit a double, so that any JSON reader gets them right.
MAX_SEED = 2**53 - 1


class Playthrough:
    """A seed and the moves decide it, so a move that is taken back meets the same dice again.

    Attributes:
        seed: The start of the game's stream of chance, as a record holds it.
        states: From the start, so one more than `moves`. Each has the `rewards` that led to it.
    """

    def __init__(
        self, game: Game, seed: int, moves: Iterable[Move] = (), start: State | None = None
    ) -> None:
        self.game, self.seed = game, check_integer("seed", seed, 0, MAX_SEED)
        stream = np.array([self.seed], np.int64)
        self.states, self._streams = [start or game.draw_start(stream)], [stream]
        self.moves: list[Move] = []
        for number, move in enumerate(moves, start=1):
            try:
                self.play(move)
            except PlygroundError as error:
                raise PlygroundError(f"move {number}: {error}") from None

    @property
    def state(self) -> State:
        return self.states[-1]

    def play(self, move: Move) -> None:
        """An illegal move raises `PlygroundError`, and changes nothing."""
        if isinstance(move, list) and any(isinstance(part, list) for part in move):
            raise PlygroundError("a move is a number, or a number for each seat")
        actions, stream = self.state.check_move(move), self._streams[-1].copy()
        state = self.state.step(actions, stream)
        is_at_limit = len(self.states) >= self.game.endless_after and not state.is_over
        self.states.append(state.truncated() if is_at_limit else state)
        self._streams.append(stream)
        self.moves.append(actions if self.game.simultaneous else actions[0])

    def rewind(self, step: int) -> None:
        """Go back to `states[step]`, and forget what came after."""
        del self.moves[step:], self.states[step + 1 :], self._streams[step + 1 :]

    def seats(self, step: int = -1) -> list[int]:
        """Who is to move in `states[step]`."""
        state = self.states[step]
        if state.is_over:
            return []
        return list(range(self.game.players)) if self.game.simultaneous else [state.player]

    def turns(self, step: int) -> list[tuple[int, int]]:
        """Each seat that moved in `states[step]`, with its action."""
        return list(zip(self.seats(step), np.ravel(self.moves[step]).tolist(), strict=True))

    def returns(self) -> list[float]:
        """Each seat's rewards so far, added up."""
        return [sum(paid) for paid in zip(*(state.rewards for state in self.states), strict=True)]
