"""Making a game's forest. Games of chance, and the fastest boards, have their own kinds."""

import math

import numpy as np

from plyground.agents.alphazero.tree import LANES, NODE, TREE, Forest, Settings
from plyground.agents.spaces.simulator import OVER, BoardSimulator, make_simulator
from plyground.envs.arrays import aligned_array
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.game import Game

_PYTHON_STATE_BYTES = 1000


def make_forest(game: Game, settings: Settings, games: int, leaves: int) -> Forest:
    kind: type[Forest]
    kind = ChanceForest if game.chance else BoardForest if isinstance(game, BoardGame) else Forest
    capacity = _capacity(game, settings.simulations)
    nodes, rows, actions = games * capacity, games * leaves, game.action_count
    return kind(
        simulator=make_simulator(game, nodes + 1),
        settings=settings,
        capacity=capacity,
        nodes=aligned_array((nodes * NODE.itemsize,), np.uint8).view(NODE),
        moves=np.empty((nodes, actions), np.int32),
        priors=np.empty((nodes, actions + -actions % LANES), np.float32),
        trees=np.zeros(games, TREE),
        streams=np.zeros((games, 1), np.int64),
        allowed=np.zeros((games, actions), np.int8),
        log_priors=np.zeros((games, actions), np.float32),
        noise=np.zeros((games, actions), np.float32),
        leaves=np.zeros(rows, np.int64),
        observations=np.zeros((rows, math.prod(game.observation_shape)), game.observation_dtype),
        masks=np.zeros((rows, actions), np.int8),
    )


def bytes_a_game(game: Game, simulations: int, leaves: int) -> int:
    state = 8 * game.state_size if game.compiled else _PYTHON_STATE_BYTES
    node = NODE.itemsize + 8 * game.action_count + state
    row = 8 * (math.prod(game.observation_shape) + game.action_count)
    return _capacity(game, simulations) * node + (leaves + 3) * row


def _capacity(game: Game, simulations: int) -> int:
    """With chance, a simulation can add a move and also its outcome."""
    return 1 + simulations * (2 if game.chance else 1)


class BoardForest(Forest):
    """`BoardRules` can try a move in registers."""

    simulator: BoardSimulator

    @kernel(inline=True)
    def _possible_wins(self, slot: int) -> int:
        rules = self.simulator.rules
        position = rules.position(self.simulator.states[slot])
        return int(rules.wins_among(position, rules.legal(position)))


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
