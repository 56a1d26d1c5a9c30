"""`imitation`: the compiled twin of the torch model, and the agent that plays by it."""

import math
from pathlib import Path

import numpy as np

from plyground.agents.compiled_agent import CompiledAgent, PositionPolicy
from plyground.agents.othello.imitation.lookahead import after_move
from plyground.agents.othello.imitation.move_inputs import MOVE_INPUTS, MoveReader, make_move_reader
from plyground.agents.othello.imitation.value import (
    PATTERN_WIDTH,
    ImitationValue,
    make_value,
    phase_of,
)
from plyground.agents.othello.imitation.weights import (
    FIRST_WIDTH,
    SECOND_WIDTH,
    ImitationWeights,
    load_model,
)
from plyground.agents.search.priors import Priors
from plyground.agents.spaces.slots import make_space
from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_gumbel
from plyground.envs.othello.bitboards import moves
from plyground.envs.othello.game import Othello
from plyground.envs.othello.rules import Discs
from plyground.support.errors import check_number
from plyground.support.threads import lock_of

_UNITS = FIRST_WIDTH + SECOND_WIDTH


class Predictor(Priors):
    """Holds the layers of `ImitationWeights`.

    Attributes:
        context: What the position before the move adds to the first layer.
        units: The first layer's, and then the second's.
    """

    reader: MoveReader
    moves: Array
    first_layer: Array
    second_layer: Array
    second_biases: Array
    output: Array
    gains: Array
    context: Array
    units: Array
    actions: Words

    @kernel
    def weigh(self, position: Discs, actions: Words) -> None:
        scores = self.log_chances
        if len(actions) == 1:
            scores[0] = 0.0
            return
        self._enter(position.own, position.other)
        best, total = -math.inf, 0.0
        for index, square in enumerate(actions):
            scores[index] = self._score(position.own, position.other, square)
            best = max(best, scores[index])
        for index in range(len(actions)):
            total += math.exp(scores[index] - best)
        for index in range(len(actions)):
            scores[index] -= best + math.log(total)

    @kernel
    def weigh_squares(self, position: Discs, squares: int) -> int:
        """`weigh` the squares of a bitboard, which it lists in `actions`. Returns their number."""
        count = 0
        while squares:
            self.actions[count] = lowest_index(squares)
            squares, count = without_lowest(squares), count + 1
        self.weigh(position, self.actions[:count])
        return count

    @kernel(inline=True)
    def _enter(self, own: int, other: int) -> None:
        lookahead = self.reader.lookahead
        lookahead.evaluate_moves(own, other)
        lookahead.value.judge(other, own)
        before = lookahead.value.features[:PATTERN_WIDTH]
        zeros = lanes.repeat(np.float32(0), lanes.load(self.context, 0, FIRST_WIDTH))
        lanes.store(self.context, 0, _layer(zeros, before, self.first_layer, 2 * PATTERN_WIDTH))

    @kernel(inline=True)
    def _score(self, own: int, other: int, square: int) -> float:
        reader, lookahead, units = self.reader, self.reader.lookahead, self.units
        reader.read(own, other, square)
        theirs, mine = after_move(own, other, square)
        value, gains = (
            lookahead.value.judge(theirs, mine),
            self.gains[phase_of(theirs, mine)],
        )
        first = lanes.load(self.context, 0, FIRST_WIDTH)
        for index in range(MOVE_INPUTS):
            first += lanes.load(self.moves, FIRST_WIDTH * reader.rows[index], FIRST_WIDTH)
        lanes.store(units, 0, _layer(first, lookahead.value.features, self.first_layer, 0))

        second = lanes.load(self.second_biases, 0, SECOND_WIDTH)
        for index in range(FIRST_WIDTH):
            weights = lanes.load(self.second_layer, SECOND_WIDTH * index, SECOND_WIDTH)
            second += lanes.repeat(max(units[index], np.float32(0)), second) * weights
        lanes.store(units, FIRST_WIDTH, second)

        score: float = gains[0] * value + gains[1] * lookahead.values[square]
        for index in range(_UNITS):
            score += max(units[index], np.float32(0)) * self.output[index]
        return score


@kernel(inline=True)
def _layer(total: lanes.Lanes, inputs: Array, weights: Array, first_row: int) -> lanes.Lanes:
    for index in range(len(inputs)):
        row = lanes.load(weights, FIRST_WIDTH * (first_row + index), FIRST_WIDTH)
        total += lanes.repeat(inputs[index], total) * row
    return total


def make_predictor(weights: ImitationWeights) -> Predictor:
    layers = weights._asdict()
    value = make_value(*(layers.pop(name) for name in ("patterns", "value_heads", "value_biases")))
    return Predictor(
        **layers,
        reader=make_move_reader(value),
        context=np.zeros(FIRST_WIDTH, np.float32),
        units=np.zeros(_UNITS, np.float32),
        actions=np.zeros(64, np.int64),
        log_chances=np.zeros(64),
    )


def load_predictor(location: str | Path | None = None) -> Predictor:
    return make_predictor(load_model(location))


def log_chances(predictor: Predictor, boards: Words) -> Array:
    """Shape (positions, 64), with minus infinity for an illegal move."""
    table = np.full((len(boards), 64), -np.inf, np.float32)
    _fill_log_chances(predictor, np.ascontiguousarray(boards), table)
    return table


@kernel
def _fill_log_chances(predictor: Predictor, boards: Words, table: Array) -> None:
    for row in range(len(boards)):
        position = Discs(boards[row, 0], boards[row, 1])
        for index in range(predictor.weigh_squares(position, moves(*position))):
            table[row, predictor.actions[index]] = predictor.log_chances[index]


class ImitationPolicy(PositionPolicy):
    predictor: Predictor
    temperature: float

    @kernel
    def think(self, position: Discs, allowed: int, seed: int) -> int:
        if allowed == 0:
            return PASS
        predictor, best, best_score = self.predictor, 0, -np.inf
        self.space.stream[0] = seed
        for index in range(predictor.weigh_squares(position, allowed)):
            score = predictor.log_chances[index] + self.temperature * random_gumbel(
                self.space.stream
            )
            if score > best_score:
                best, best_score = index, score
        return int(predictor.actions[best])


class ImitationAgent(CompiledAgent):
    policy: ImitationPolicy

    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        # Choosing also checks the positions.
        chosen = self.act_batch(observations, action_masks, np.zeros(len(observations), int))
        chances = np.eye(PASS + 1)[chosen]
        if self.policy.temperature > 0:
            placing = chosen != PASS
            planes = np.asarray(observations)[placing].reshape(-1, 64, 2).swapaxes(1, 2) != 0
            boards = np.packbits(planes.copy(), axis=2, bitorder="little").view("<i8")[..., 0]
            with lock_of(self):
                scores = log_chances(self.policy.predictor, boards).astype(float)
            scores[np.asarray(action_masks)[placing, :PASS] == 0] = -np.inf
            odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / self.policy.temperature)
            chances[placing, :PASS] = odds / odds.sum(axis=1, keepdims=True)
        return chances


def make_imitation(
    game: Othello, *, path: str | None = None, temperature: float = 0.0
) -> ImitationAgent:
    """Plays a master's likeliest move; at temperature 1, each as often as masters do."""
    policy = ImitationPolicy(
        space=make_space(game),
        temperature=check_number("temperature", temperature, 0, 1e6),
        predictor=load_predictor(path),
    )
    return ImitationAgent(game, policy)


def make_imitation_value(game: Othello, *, weights: str | None = None) -> ImitationValue:
    """The imitation model's guess at the result. `weights` is a model's file or run folder."""
    model = load_model(weights)
    return make_value(model.patterns, model.value_heads, model.value_biases)
