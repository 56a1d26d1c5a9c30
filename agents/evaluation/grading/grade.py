"""`plyground.grade`."""

from os import PathLike

from plyground.agents.agent import Agent
from plyground.agents.calling import reporting_failures
from plyground.agents.evaluation.grading.probe import Grade, Probe
from plyground.agents.evaluation.play.contest import open_record
from plyground.agents.evaluation.play.entrants import name_of
from plyground.agents.profile import Factory, profile_of, shipped_games_with
from plyground.agents.registry import make_agent
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError, check_choice, check_integer
from plyground.support.spec import load_object

FORMAT = "plyground-grades"
MAX_SAMPLES = 1_000_000
BLUNDER_RATE, MOVE_LOSS = "blunder_rate", "move_loss"
_BY_BLUNDERS = "plyground.agents.evaluation.grading.blunders:grade_blunders"
_BY_MOVE_LOSS = "plyground.agents.evaluation.grading.move_loss:grade_move_loss"
_SOLVED_VALUES = "plyground.agents.evaluation.grading.blunders:solved_values"


def _grader(game: Game) -> Factory | None:
    profile = profile_of(game)
    return profile.grader or (_BY_BLUNDERS if profile.puzzle_plies else None)


def has_grade(game: Game) -> bool:
    """Whether the game has a grade, and its options are within that grade's limits."""
    check = profile_of(game).can_grade
    return _grader(game) is not None and (check is None or load_object(check)(game))


def has_move_loss(game: Game) -> bool:
    return profile_of(game).graded_positions is not None


def check_gradable(game: Game) -> None:
    if _grader(game) is None:
        choices = shipped_games_with(_grader)
        raise PlygroundError(f"{game.spec} has no grade; valid choices: {choices}")


def _choose_grader(game: Game, measure: str | None) -> Factory | None:
    if measure is None:
        check_gradable(game)
        return _grader(game)
    if measure == BLUNDER_RATE and _grader(game) == _BY_BLUNDERS:
        return _BY_BLUNDERS
    if measure == MOVE_LOSS and has_move_loss(game):
        return _BY_MOVE_LOSS
    check_choice("measure", measure, (BLUNDER_RATE, MOVE_LOSS))
    raise PlygroundError(
        f"{game.spec} is not graded by {measure}; these are: {shipped_games_with(has_move_loss)}"
    )


def grade(
    game: str | Game,
    agent: str | Agent,
    *,
    measure: str | None = None,
    samples: int | None = None,
    seed: int = 0,
    record: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Grade:
    """Measure how far an agent is from perfect play. It plays on the calling thread.

    A reply that is no legal move counts as the worst one, and the result says how many there were.

    Args:
        measure: At Connect Four and Othello: `blunder_rate`, the default, or `move_loss`, which
            takes positions of good play from every phase of the game.
        samples: Positions at Connect Four and Othello, and tours at `tsp`. Where no exact figure is
            possible: games at dice, and tries of each position at tic-tac-toe.
        seed: Chooses the positions, and seeds the agent.
        record: A JSON Lines file for each position, the reply, and the value of every move.
        resume: Take the replies that `record` holds, if it exists, and ask only for the rest.
        progress: Show progress on standard error.
    """
    game = make_game(game)
    grader = _choose_grader(game, measure)
    if samples is not None:
        samples = check_integer("samples", samples, 2, MAX_SAMPLES)
    seed = check_integer("seed", seed, 0)
    measure = MOVE_LOSS if grader == _BY_MOVE_LOSS else None
    settings = {"format": FORMAT, "measure": measure, "samples": samples, "seed": seed}
    player = make_agent(agent, game)
    try:
        with (
            open_record(record, resume, game, {name_of(agent): agent}, settings) as journal,
            reporting_failures(player),
            Progress("grading", None, shown=progress) as bar,
        ):
            player.prepare()
            probe = Probe(game, player, seed, bar, journal)
            if isinstance(game, BoardGame):
                probe.values_of = load_object(_SOLVED_VALUES)(game)
            result: Grade = load_object(grader)(probe, samples)
        return result
    finally:
        if player is not agent:
            player.close()
