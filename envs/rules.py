"""The compiled half of the game contract: what every adapter, batch and match runs."""

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

RUNNING, TERMINATED, TRUNCATED = 0, 1, 2


class Rules(Compiled):
    """A game's rules as kernels, with its options as fields.

    A `state` is a row of `Game.state_size` words that only the rules interpret. Rules keep nothing
    else between calls, so any number of games and threads can share them. All chance comes from
    the `stream` that is passed in. Callers check the actions: rules only ever see legal ones.
    """

    @kernel
    def reset(self, state: Words, stream: Words) -> None:
        """Overwrite `state` with the start of a game."""
        raise NotImplementedError

    @kernel
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        """Advance `state` in place, and write every player's reward.

        `actions` has one entry where players take turns, and one a player where they move at once.
        """
        raise NotImplementedError

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        """`RUNNING`, `TERMINATED` or `TRUNCATED`."""
        raise NotImplementedError

    @kernel(inline=True)
    def player(self, state: Words) -> int:
        """The seat to move. Games of one player and simultaneous games leave this at 0."""
        return 0

    @kernel
    def observe(self, state: Words, player: int, observation: Array) -> None:
        """Write every entry of what `player` sees. `observation` is flattened."""
        raise NotImplementedError

    @kernel
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        """Write 1 for each legal action, else 0: all 0 for a waiting player, and at the end."""
        raise NotImplementedError

    @kernel(inline=True)
    def allows(self, state: Words, player: int, action: int, spare_mask: Bytes) -> bool:
        """One entry of the mask, for a player who is to move. A game may know a faster way."""
        self.mask(state, player, spare_mask)
        return bool(spare_mask[action])
