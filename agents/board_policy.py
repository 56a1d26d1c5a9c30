"""The policy of a board game's agent, which thinks about positions and not observations."""

from plyground.agents.policy import GAME_OVER, IMPOSSIBLE_POSITION, NOTHING_ALLOWED, Policy
from plyground.envs.arrays import Array, Bytes
from plyground.envs.board_rules import PASS, BoardRules, Position
from plyground.envs.compiled.kernel import kernel


class BoardPolicy(Policy):
    """A subclass defines `think`."""

    rules: BoardRules

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        """Decide among the `allowed` moves (none: a pass), in a game that is not over."""
        raise NotImplementedError

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        rules = self.rules
        position = rules.decode(observation)
        if not rules.is_possible(position):
            return IMPOSSIBLE_POSITION
        if rules.is_over(position):
            return GAME_OVER
        legal = rules.legal(position)
        allowed = 0
        for action in range(min(len(mask), PASS)):
            allowed |= legal & ((mask[action] != 0) << action)
        if allowed == 0 and (legal != 0 or mask[PASS] == 0):
            return NOTHING_ALLOWED
        return self.think(position, allowed, seed)
