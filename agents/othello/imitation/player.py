"""`imitation` and `eval=imitation`."""

import numpy as np

from plyground.agents.compiled_agent import BoardPolicy, CompiledAgent
from plyground.agents.othello.imitation.predictor import Predictor, load_predictor, log_chances
from plyground.agents.othello.imitation.value import ImitationValue, make_value
from plyground.agents.othello.imitation.weights import load_model
from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_gumbel
from plyground.envs.othello.game import Othello
from plyground.envs.othello.rules import Discs
from plyground.support.errors import check_number


class ImitationPolicy(BoardPolicy):
    predictor: Predictor
    temperature: float
    stream: Words

    @kernel
    def think(self, position: Discs, allowed: int, seed: int) -> int:
        if allowed == 0:
            return PASS
        predictor, best, best_score = self.predictor, 0, -np.inf
        self.stream[0] = seed
        for index in range(predictor.weigh_squares(position, allowed)):
            score = predictor.log_chances[index] + self.temperature * random_gumbel(self.stream)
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
        rules=game.rules,
        temperature=check_number("temperature", temperature, 0, 1e6),
        predictor=load_predictor(path),
        stream=new_stream(0),
    )
    return ImitationAgent(game, policy)


def make_imitation_value(game: Othello, *, weights: str | None = None) -> ImitationValue:
    """The imitation model's guess at the result. `weights` is a model's file or run folder."""
    model = load_model(weights)
    return make_value(model.patterns, model.value_heads, model.value_biases)
