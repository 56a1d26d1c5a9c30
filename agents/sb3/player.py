"""The move network, compiled for play. It needs no torch, and no row depends on its batch."""

import numpy as np

from plyground.agents.compiled_agent import NOTHING_ALLOWED, CompiledAgent, KernelPolicy
from plyground.agents.sb3.features import FeatureEncoder, clear, make_encoder
from plyground.agents.sb3.weights import BLOCK, Weights
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import new_stream, random_gumbel
from plyground.envs.game import Game
from plyground.support.threads import lock_of

_LAYERS = ("context", "advice", "move", "mix")


class Layer(Compiled):
    weights: Array  # (inputs, outputs)
    biases: Array
    outputs: Array

    @kernel
    def run(self, inputs: Array, offsets: Array, floor: float) -> None:
        """`outputs = max(inputs @ weights + offsets, floor)`, skipping the many inputs of 0."""
        outputs, patterns = self.outputs, inputs.view(np.int32)
        for start in range(0, len(outputs), BLOCK):
            sums = lanes.load(offsets, start, BLOCK)
            for first in range(0, len(inputs), 64):
                active = mask_bits(patterns, first)
                while active:
                    index = first + lowest_index(active)
                    active = without_lowest(active)
                    row = lanes.load(self.weights, index * len(outputs) + start, BLOCK)
                    sums += row * lanes.repeat(inputs[index], row)
            lanes.store(outputs, start, sums)
        for index in range(len(outputs)):
            outputs[index] = max(outputs[index], np.float32(floor))


class MoveScorer(KernelPolicy):
    encoder: FeatureEncoder
    context: Layer
    advice: Layer
    move: Layer
    mix: Layer
    score_weights: Array
    temperature: float

    actions: Words
    context_features: Array
    move_features: Array
    scores: Floats  # by action
    stream: Words

    @kernel
    def score(self, observation: Array, mask: Bytes) -> int:
        """Fill `scores`, with -inf where the rules or the mask forbid. Returns 0 or a refusal."""
        count = self.encoder.list_moves(observation, self.actions)
        if count < 0:
            return count
        actions, features = self.actions[:count], self.move_features[:count]
        self.context_features[:] = 0
        clear(features)
        self.encoder.describe(observation, actions, self.context_features, features)
        self.context.run(self.context_features, self.context.biases, 0.0)
        self.advice.run(self.context.outputs, self.advice.biases, -np.inf)
        self.scores[:] = -np.inf
        status = NOTHING_ALLOWED
        for index, action in enumerate(actions):
            if mask[action]:
                self.move.run(features[index], self.advice.outputs, 0.0)
                self.mix.run(self.move.outputs, self.mix.biases, 0.0)
                hidden = lanes.load(self.mix.outputs, 0, BLOCK)
                score = lanes.float_sum(hidden * lanes.load(self.score_weights, 0, BLOCK))
                # An observation that holds NaN must still get an allowed action.
                self.scores[action], status = score if np.isfinite(score) else 0.0, 0
        return status

    @kernel
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        status = self.score(observation, mask)
        return status if status else pick(self.scores, self.temperature, seed, self.stream)


@kernel
def pick(scores: Floats, temperature: float, seed: int, stream: Words) -> int:
    """A draw from the softmax of the scores; with no temperature, the first of the best."""
    stream[0] = seed
    best_action, best = NOTHING_ALLOWED, -np.inf
    for action, score in enumerate(scores):
        if score > -np.inf:
            noisy = score + temperature * random_gumbel(stream) if temperature > 0 else score
            if noisy > best or best_action < 0:
                best_action, best = action, noisy
    return best_action


def pick_each(scores: Floats, temperature: float, seeds: Words) -> Words:
    actions = np.empty(len(scores), np.int64)
    _pick_each(scores, temperature, seeds, np.zeros(1, np.int64), actions)
    return actions


@kernel
def _pick_each(
    scores: Floats, temperature: float, seeds: Words, stream: Words, actions: Words
) -> None:
    for row in range(len(scores)):
        actions[row] = pick(scores[row], temperature, seeds[row], stream)


def chances(scores: Floats, temperature: float) -> Floats:
    """(rows, actions) the chance that `pick` takes each."""
    if temperature == 0:
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(1)[:, None], float)
    with np.errstate(over="ignore"):
        weights = np.exp((scores - scores.max(1, keepdims=True)) / temperature)
    return np.asarray(weights / weights.sum(1, keepdims=True))


class MoveAgent(CompiledAgent):
    policy: MoveScorer

    def __init__(self, game: Game, weights: Weights, temperature: float = 0.0) -> None:
        encoder = make_encoder(game)
        # The advice is added to the move's layer, so it carries both biases.
        biases = {"advice.bias": weights["advice.bias"] + weights["move.bias"]}
        layers = {name: _layer(name, weights | biases) for name in _LAYERS}
        scorer = MoveScorer(
            encoder=encoder,
            **layers,
            score_weights=weights["score.weight"][0].copy(),
            temperature=temperature,
            actions=np.zeros(game.action_count, np.int64),
            context_features=np.zeros(encoder.context_size, np.float32),
            move_features=np.zeros((game.action_count, encoder.move_size), np.float32),
            scores=np.zeros(game.action_count),
            stream=new_stream(0),
        )
        super().__init__(game, scorer)
        self.weights, self.temperature = weights, temperature

    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        scores = np.empty((len(observations), self.game.action_count))
        for row in range(len(scores)):
            with lock_of(self):
                self.act_batch(observations[row : row + 1], action_masks[row : row + 1], [0])
                scores[row] = self.policy.scores
        return chances(scores, self.policy.temperature)


def _layer(name: str, weights: Weights) -> Layer:
    matrix, biases = weights[f"{name}.weight"].T.copy(), weights[f"{name}.bias"].copy()
    matrix.flags.writeable = False
    return Layer(weights=matrix, biases=biases, outputs=np.zeros_like(biases))
