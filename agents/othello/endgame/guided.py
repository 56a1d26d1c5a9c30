"""The solver for 15 empty squares or more: selective solves, and then the exact one."""

from plyground.agents.othello.endgame.prover import EXACT, Prover, make_prover
from plyground.agents.othello.endgame.solver import (
    Endgame,
    empty_squares,
    endgame_fields,
    make_unguided_endgame,
)
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.search.budget import Budget
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.rules import Discs

# With fewer, the network would save less than it takes to load.
_EMPTIES_TO_GUIDE = 15
# Up to here `Endgame` solves, so that no network has a say in which of equal moves is played.
_PLAIN_EMPTIES = 12


class GuidedEndgame(Endgame):
    prover: Prover

    @kernel
    def score(self, position: Discs, allowed: int) -> int:
        prover = self.prover
        if empty_squares(position) <= _PLAIN_EMPTIES:
            return self.close_in(position, allowed)
        prover.forget()
        static = prover.network.advantage(position.own, position.other)
        score = prover.score(position, allowed, EXACT, prover.guess(position, allowed, static))
        self.action = prover.action
        return score

    @kernel
    def best_move(self, position: Discs, score: int) -> int:
        if empty_squares(position) <= _PLAIN_EMPTIES:
            return self.move_that_gets(position, score)
        self.prover.test(position, self.rules.legal(position), EXACT, score - 1)
        return self.prover.action


def make_endgame(game: BoardGame, budget: Budget, empties: int) -> Endgame:
    if empties < _EMPTIES_TO_GUIDE:
        return make_unguided_endgame(budget, empties)
    prover = make_prover(budget, make_network(game), min(empties - 3, 22))
    return GuidedEndgame(**endgame_fields(budget, empties, 18), prover=prover)
