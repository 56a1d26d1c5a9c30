"""`plyground.grade`."""

from plyground.agents.agent import Agent
from plyground.agents.calling import reporting_failures
from plyground.agents.evaluation.grading.probe import Grade, Probe
from plyground.agents.profile import Factory, profile_of, shipped_games_with
from plyground.agents.registry import make_agent
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import load_object

MAX_SAMPLES = 1_000_000


def _grader(game: Game) -> Factory | None:
    profile = profile_of(game)
    by_blunders = "plyground.agents.evaluation.grading.blunders:grade_blunders"
    return profile.grader or (by_blunders if profile.puzzle_plies else None)


def has_grade(game: Game) -> bool:
    """Whether the game has a grade, and its options are within that grade's limits."""
    check = profile_of(game).can_grade
    return _grader(game) is not None and (check is None or load_object(check)(game))


def check_gradable(game: Game) -> None:
    if _grader(game) is None:
        choices = shipped_games_with(_grader)
        raise PlygroundError(f"{game.spec} has no grade; valid choices: {choices}")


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
        with reporting_failures(player), Progress("grading", None, shown=progress) as bar:
            player.prepare()
            probe = Probe(game, player, seed, bar)
            result: Grade = load_object(_grader(game))(probe, samples)
        return result
    finally:
        if player is not agent:
            player.close()
