"""How threads search one tree: they share its table, and keep out of each other's moves.

This is the simplified form of the algorithm ABDADA. Every thread runs the whole search. It puts
off a move that another is searching, and by the time it comes back the result is in the table.
"""

from typing import ClassVar

from plyground.agents.search.budget import MAX_DEPTH
from plyground.agents.search.ordering import take_best
from plyground.agents.search.scratch import Scratch
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Words
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

# At this depth or less, a move is searched sooner than another thread could be told of it.
DEPTH_TO_CLAIM = 3
HEIGHTS = MAX_DEPTH + 1
_PUT_OFF = 1 << 61


class Claims(Compiled):
    """A search on one thread has no one to keep out of the way of."""

    @kernel(inline=True)
    def take(
        self,
        space: Space | BoardRules,
        position: Position,
        moves: Words,
        taken: int,
        count: int,
        height: int,
    ) -> int:
        """`take_best`. `height` falls with every ply, and from 0 down nothing is shared out."""
        return take_best(moves, taken, count)


class ThreadClaims(Claims):
    """`keys[height, thread]` is the position that a thread last went into at that height."""

    keys: Words
    thread: int

    @kernel(inline=True)
    def take(
        self,
        space: Space | BoardRules,
        position: Position,
        moves: Words,
        taken: int,
        count: int,
        height: int,
    ) -> int:
        while True:
            action = take_best(moves, taken, count)
            if height <= 0:
                return action
            key = space.key(space.play(position, action))
            # The first move usually makes the others needless, so all threads help with it.
            if taken == 0 or moves[taken] < -_PUT_OFF // 2 or not self._is_claimed(key, height):
                self.keys[height, self.thread] = key
                return action
            moves[taken] -= _PUT_OFF

    @kernel(inline=True)
    def _is_claimed(self, key: int, height: int) -> bool:
        for thread in range(self.keys.shape[1]):
            if self.keys[height, thread] == key and thread != self.thread:
                return True
        return False


class SearchTable(Scratch):
    """What a search has learnt about positions. Entries of an earlier `age` count as empty."""

    is_shared: ClassVar[bool] = False
    claims: Claims = Claims()
    age: int = 0

    def forget(self) -> None:
        raise NotImplementedError

    def share(self, claims: Claims) -> "SearchTable":
        """A view of the same entries for one thread. Its own `forget` does nothing."""
        raise NotImplementedError
