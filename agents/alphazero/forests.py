"""The forests of games that differ from the usual: those with chance, and the fastest boards."""

import numpy as np

from plyground.agents.alphazero.tree import Forest
from plyground.agents.search.simulator import OVER
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.game import Game


def forest_class(game: Game) -> type[Forest]:
    return ChanceForest if game.chance else BoardForest if isinstance(game, BoardGame) else Forest


class BoardForest(Forest):
    """`BoardRules` can try a move in registers."""

    @kernel(inline=True)
    def _may_end(self, slot: int, action: int) -> bool:
        rules, states = self.simulator.rules, self.simulator.states  # type: ignore[attr-defined]
        return bool(rules.is_over(rules.play(rules.position(states[slot]), action)))


class ChanceForest(Forest):
    """A move's node holds no state. Its children are the outcomes that have been drawn so far."""

    @kernel
    def _follow(self, tree: int, slot: int) -> int:
        move, free = self.nodes[slot], tree * self.capacity + self.trees[tree].size
        move.mover = OVER
        lead = self.simulator.play(move.parent, free, move.action, self.streams[tree])
        key = np.int32(combine(self.simulator.key(free), int(np.float64(lead).view(np.int64))))
        number = move.child
        while number and self.nodes[number].key != key:
            number = self.nodes[number].sibling
        if number == 0:
            number = self._add_child(tree, slot)
            self.nodes[number].key = key
            self._arrive(tree, number, self.nodes[move.parent].mover, lead)
        return int(number)

    @kernel
    def _revalue(self, slot: int) -> None:
        node = self.nodes[slot]
        if node.mover != OVER:
            self._weigh_moves(slot)
            return
        total, number = 0.0, node.child
        while number:
            total += self.nodes[number].visits * self.nodes[number].value
            number = self.nodes[number].sibling
        node.value = total / node.visits
