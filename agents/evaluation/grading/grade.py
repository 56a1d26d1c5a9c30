"""`plyground.grade`."""

from plyground.agents.agent import Agent
from plyground.agents.evaluation.grading.probe import Grade, Probe
from plyground.agents.registry import make_agent
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import load_object

MAX_SAMPLES = 1_000_000

# game -> "module:function", called as `function(examiner, samples)`
GRADERS = {
    "othello": "plyground.agents.evaluation.grading.blunders:grade_blunders",
    "connect_four": "plyground.agents.evaluation.grading.blunders:grade_blunders",
    "tic_tac_toe": "plyground.agents.tic_tac_toe.grade:grade_tic_tac_toe",
    "dice": "plyground.agents.dice.grade:grade_dice",
    "tsp": "plyground.agents.tsp.grade:grade_tours",
}


def check_gradable(game: Game) -> None:
    if game.name not in GRADERS:
        raise PlygroundError(f"{game.name} has no grade; valid choices: {', '.join(GRADERS)}")


def grade(
    game: str | Game,
    agent: str | Agent,
    *,
    samples: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Grade:
    """Measure how far an agent is from perfect play. It plays on the calling thread.

    Args:
        samples: Positions at Connect Four and Othello, and tours at `tsp`. Where no exact figure is
            possible: games at dice, and tries of each position at tic-tac-toe.
        seed: Chooses the positions, and seeds the agent.
        progress: Show progress on standard error.
    """
    game = make_game(game)
    check_gradable(game)
    if samples is not None:
        samples = check_integer("samples", samples, 2, MAX_SAMPLES)
    seed = check_integer("seed", seed, 0)
    player = make_agent(agent, game)
    try:
        player.prepare()
        with Progress("grading", None, shown=progress) as bar:
            probe = Probe(game, player, seed, bar)
            result: Grade = load_object(GRADERS[game.name])(probe, samples)
        return result
    finally:
        if player is not agent:
            player.close()
