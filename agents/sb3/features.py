"""How the move network sees a game: features for the position, and for each legal move."""

import math
from typing import NamedTuple

import numpy as np

from plyground.agents.compiled_agent import GAME_OVER, IMPOSSIBLE_POSITION
from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS, BoardRules
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.spec import load_object


class FeatureEncoder(Compiled):
    """Observations are flattened, and features are `float32`."""

    action_count: int
    context_size: int
    move_size: int

    @kernel
    def list_moves(self, observation: Array, actions: Words) -> int:
        """Put the legal actions first in `actions`. Returns their number, or a policy's refusal."""
        raise NotImplementedError

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        """After `list_moves`: fill `context`, and a row of `moves` an action. Both are zeros."""
        raise NotImplementedError


class BoardEncoder(FeatureEncoder):
    rules: BoardRules

    @kernel
    def list_moves(self, observation: Array, actions: Words) -> int:
        position = self.rules.decode(observation)
        if not self.rules.is_possible(position):
            return IMPOSSIBLE_POSITION
        if self.rules.is_over(position):
            return GAME_OVER
        legal = self.rules.legal(position)
        count = max(count_bits(legal), 1)
        for index in range(count):
            actions[index] = lowest_index(legal) if legal else PASS
            legal = without_lowest(legal)
        return count


@kernel(inline=True)
def put(features: Array, at: int, number: float) -> int:
    """Write one feature. Returns where the next goes."""
    features[at] = number
    return at + 1


@kernel(inline=True)
def put_choice(features: Array, at: int, choice: int, choices: int) -> int:
    """Write a one-hot group, whose last entry also stands for anything higher."""
    features[at + min(choice, choices - 1)] = 1
    return at + choices


class Features(NamedTuple):
    """A batch. `moves`, `owners` and `actions` have a row for each legal move of each position."""

    contexts: Array
    moves: Array
    owners: Words
    actions: Words


def describe_batch(encoder: FeatureEncoder, observations: Array) -> Features:
    """`observations` has a flat row a position. A finished position has no moves."""
    count = len(observations)
    owners, actions = np.empty((2, count * encoder.action_count), np.int64)
    contexts = np.zeros((count, encoder.context_size), np.float32)
    moves = np.empty((len(actions), encoder.move_size), np.float32)
    total = _describe_all(encoder, observations, contexts, moves, owners, actions)
    return Features(contexts, moves[:total], owners[:total], actions[:total])


@kernel
def _describe_all(
    encoder: FeatureEncoder,
    observations: Array,
    contexts: Array,
    moves: Array,
    owners: Words,
    actions: Words,
) -> int:
    start = 0
    for row in range(len(observations)):
        end = start + encoder.list_moves(observations[row], actions[start:])
        if end > start:
            owners[start:end] = row
            clear(moves[start:end])
            encoder.describe(observations[row], actions[start:end], contexts[row], moves[start:end])
            start = end
    return start


@kernel(inline=True)
def clear(rows: Array) -> None:
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            rows[row, column] = 0


class PlainBoardEncoder(BoardEncoder):
    """For a board game with no features of its own: the board, and the board after each move."""

    board: Array

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        position = self.rules.decode(observation)
        for cell in range(len(observation)):
            context[cell] = observation[cell]
        for index, action in enumerate(actions):
            self.rules.encode(self.rules.play(position, action), self.board)
            for cell in range(len(observation)):
                moves[index, cell] = self.board[cell]


def has_features(game: Game) -> bool:
    return profile_of(game).features is not None or isinstance(game, BoardGame)


def make_encoder(game: Game) -> FeatureEncoder:
    if (factory := profile_of(game).features) is not None:
        encoder: FeatureEncoder = load_object(factory)(game)
        return encoder
    if not isinstance(game, BoardGame):
        raise PlygroundError(
            f"the move network has no features for {game.spec}: use the policy mlp or cnn"
        )
    cells = math.prod(game.observation_shape)
    return PlainBoardEncoder(
        action_count=game.action_count,
        context_size=cells,
        move_size=cells,
        rules=game.rules,
        board=np.zeros(cells, game.observation_dtype),
    )
