"""Two agents head to head."""

from collections.abc import Sequence
from os import PathLike

from plyground.agents.agent import Agent
from plyground.agents.evaluation.play.contest import Contest, Record
from plyground.agents.evaluation.play.entrants import distinct_names
from plyground.agents.evaluation.play.openings import choose_openings
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.results import MatchResult
from plyground.agents.evaluation.stats.intervals import Sprt
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError

DEFAULT_GAMES, DEFAULT_SPRT_GAMES = 200, 100_000


def match(
    game: str | Game,
    a: str | Agent,
    b: str | Agent,
    *,
    games: int | None = None,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: str | PathLike[str] | None = None,
    sprt: Sequence[float] | None = None,
    judged_by: str | None = None,
    move_time: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    record: Record = None,
    resume: bool = False,
    progress: bool = False,
) -> MatchResult:
    """Play `a` against `b`, each opening from every seat, and report from the side of `a`.

    In a game for three or more, copies of `b` hold all the other seats.

    Args:
        games: 200 by default. With `sprt` it is the most to play, 100,000 by default. In a game
            for one player, each agent plays this many episodes, on the same seeds. With three or
            more, it is rounded up to a multiple of the seats.
        seed: Decides the openings, the game's chance and the agents' chance.
        opening_plies: Random moves that start each pair of games; by default the game's own number.
        openings: In their place, "balanced" for the game's list of about even ones, or a file.
        sprt: `(elo0, elo1)` or `(elo0, elo1, alpha, beta)`: stop once either lead is accepted.
            By return, the leads are in normalised Elo.
        judged_by: "score" or "return". By default the score, where the game pays 1, 0 or -1.
        move_time: Seconds for a move, beyond which an agent forfeits.
        workers: By default one a core. With 1, objects play as they are, on the calling thread.
        ray: The address of a Ray cluster to play on.
        record: A JSON Lines file for the games.
        resume: Continue `record` if it exists.
        progress: Show progress on standard error.
    """
    game = make_game(game)
    if sprt is not None and (not isinstance(sprt, Sequence) or len(sprt) not in (2, 4)):
        raise PlygroundError(f"sprt is (elo0, elo1) or (elo0, elo1, alpha, beta), not {sprt!r}")
    if games is None:
        games = DEFAULT_GAMES if sprt is None else DEFAULT_SPRT_GAMES
    plies, listed = choose_openings(game, opening_plies, openings)
    test = None if sprt is None else Sprt(*sprt)
    names = distinct_names([a, b])
    contest = Contest(
        Schedule(game, names, ((0, 1),), games, seed, plies, move_time, test, judged_by, listed)
    )
    contest.run([a, b], workers=workers, ray=ray, record=record, resume=resume, progress=progress)
    return contest.tallies[0].result()
