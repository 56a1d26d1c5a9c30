"""`plyground.review`."""

import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from plyground.agents.analysis import UNPROVEN, AgentPool
from plyground.agents.review.masters import Masters
from plyground.agents.review.moves import NO_MOVES, ReviewedMove, check_reviewable, review_last
from plyground.agents.review.result import Review, seat_names
from plyground.agents.review.written import WrittenGame, list_games, play_out
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import Progress, printable
from plyground.support.errors import PlygroundError, check_integer, check_text, warn
from plyground.support.files import user_path

Written = str | os.PathLike[str] | Iterable[Any]

_FILE_NAME = re.compile(r"[^\n\[]*\.[a-z]{2,5}|[^\s\[]*[/\\][^\s\[]*", re.IGNORECASE)


def review(
    game: str | Game,
    moves: Written,
    *,
    number: int | None = None,
    start: str = "",
    seed: int | None = None,
    effort: float = 1,
    masters: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **filters: Any,
) -> Review:
    """What each move of a game lost, beside the best move. No clock has a say in the result.

    Args:
        moves: A transcript, a list of actions, or the path of a record or of a file of games.
        number: Which of a file's games, counted from 1.
        start: The position that the moves are played from.
        seed: In a game of chance, the `seed` that a record of it holds.
        effort: How many times the usual work to do. More makes more losses exact.
        masters: Master games, whose moves are counted in each position.
        filters: For `masters`: `years`, `players` and `skip_bad`, as `read_games` has them.
    """
    game = make_game(game)
    check_reviewable(game, effort)
    if filters and masters is None:
        raise PlygroundError(f"{' and '.join(filters)} can only choose among masters")
    games = find_games(game, moves, check_text("start", start), seed)
    written = _choose(games, 1 if number is None else number)
    playthrough = written.replay()
    if number is None and next(games, None):
        warn("this is the first of several games; number= or --game chooses another")
    states, steps = list(playthrough.states), len(playthrough.moves)
    archive = None if masters is None else Masters(game, masters, **filters)
    pool, reviewed = AgentPool(), list[ReviewedMove]()
    with Progress("reviewing", steps, shown=progress, warm_up=1) as bar:
        for done in range(1, steps + 1):
            later = reviewed[0].before if reviewed else UNPROVEN
            reviewed[:0] = review_last(playthrough, pool, effort, later, written.opening)
            bar.update(done)
    if not reviewed:
        raise PlygroundError(NO_MOVES)
    if archive is not None:
        reviewed = [dataclasses.replace(m, masters=archive.at(states[m.step])) for m in reviewed]
    names = zip(
        seat_names(game), itertools.chain(written.players, itertools.repeat("")), strict=False
    )
    players = [f"{seat} ({printable(name)})" if name else seat for seat, name in names]
    event = printable(written.event)
    return Review(game, reviewed, players, states[-1].is_over, event, written.opening)


def find_games(
    game: Game, moves: Written, start: str = "", seed: int | None = None
) -> Iterator[WrittenGame]:
    """Text names a file if there is one of that name."""
    # `Path` would raise for a transcript that is too long for a name.
    if isinstance(moves, str) and not os.path.exists(os.path.expanduser(moves)):  # noqa: PTH110, PTH111
        if _FILE_NAME.fullmatch(moves):
            try:
                for move in game.split_moves(moves):
                    game.parse_action(move)
            except PlygroundError:
                raise PlygroundError(f"{moves} does not exist") from None
        return list_games(game, Path("the text"), moves.encode(errors="replace"), start, seed)
    if isinstance(moves, str | os.PathLike):
        return list_games(game, user_path(Path(moves)), None, start, seed)
    if not isinstance(moves, Iterable) or isinstance(moves, bytes):
        kind = type(moves).__name__
        raise PlygroundError(f"moves must be a transcript, a path or a list of actions, not {kind}")
    return iter([WrittenGame(functools.partial(play_out, game, moves, start, seed))])


def _choose(games: Iterator[WrittenGame], number: int) -> WrittenGame:
    wanted, count = check_integer("the number of a game", number, 1), 0
    for count, written in enumerate(games, start=1):
        if count == wanted:
            return written
    raise PlygroundError(f"there is no game {wanted}: the last is game {count}")
