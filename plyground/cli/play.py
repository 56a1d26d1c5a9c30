"""`plyground play GAME`: one game in the terminal."""

import contextlib
import secrets
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional, arg

from plyground.agents.agent import Agent
from plyground.agents.evaluation.records import load_game, read_record, save_game
from plyground.agents.registry import make_agent, strongest
from plyground.cli import commentary
from plyground.cli.prompt import Prompt
from plyground.cli.session import Session
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.registry import make_game
from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.files import user_path

# A drawn seed is shown, so it is short enough to type again.
_SEEDS_DRAWN = 1_000_000


@dataclass(frozen=True)
class Options:
    """Play a game in the terminal, or watch two agents play."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """A game, such as othello or isolation:width=5."""
    opponent: Annotated[str | None, arg(metavar="SPEC")] = None
    """An agent, or human; the strongest shipped one unless given. It holds every other seat. In a
    game for one, it gets the same dice or cities after you."""
    player: Annotated[str, arg(metavar="SPEC")] = "human"
    """An agent to play in your place, while you watch."""
    seat: int | None = None
    """Your seat, counted from 0."""
    seed: int | None = None
    """Decides all chance; a new one each time unless given."""
    delay: float | None = None
    """Seconds between moves while you watch; on a terminal, 0.5 unless given."""
    record: Path | None = None
    """A file to save the game to when you leave."""
    resume: bool = False
    """Continue the game in the record, if it exists."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground play")
    commentary.check_delay(options.delay)
    game = make_game(options.game)
    record = options.record and user_path(options.record)
    playthrough, usual_seat = _starting_point(game, options, record)
    seat = usual_seat if options.seat is None else options.seat
    check_integer("seat", seat, 0, game.players - 1)
    with contextlib.ExitStack() as stack:

        def make_opponent(spec: str) -> Agent:
            return stack.enter_context(contextlib.closing(make_agent(spec, game)))

        opponent = strongest(game) if options.opponent is None else options.opponent
        specs = [options.player if each == seat else opponent for each in range(game.players)]
        agents = [make_opponent(spec) for spec in specs]
        rival = make_opponent(opponent) if game.players == 1 else None
        session = Session(playthrough, agents)
        if record:
            # Now, so that a file that cannot be written costs no game; and again on any way out.
            save_game(record, playthrough, session.players)
            stack.callback(save_game, record, playthrough, session.players)
        prompt = Prompt(session, options.delay, record)
        while prompt.play_out():
            if rival is not None:
                _follow(rival, playthrough, options.delay)
            if not (session.people and prompt.linger()):
                break


def _starting_point(game: Game, options: Options, record: Path | None) -> tuple[Playthrough, int]:
    """The game so far, and the seat that the player had in it."""
    if options.resume and record is None:
        raise PlygroundError("resume needs the record to continue from")
    if record is None or not record.exists():
        seed = secrets.randbelow(_SEEDS_DRAWN) if options.seed is None else options.seed
        return Playthrough(game, seed), 0
    if not options.resume:
        raise PlygroundError(f"{record} exists: resume it, or name another record")
    saved = load_game(record)
    if "names" in next(read_record(record)):
        raise PlygroundError(f"{record} is a match's record, which playing on would overwrite")
    if saved.playthrough.game != game:
        raise PlygroundError(f"{record} holds {saved.playthrough.game.spec}, not {game.spec}")
    if options.seed not in (None, saved.playthrough.seed):
        raise PlygroundError(f"{record} has the seed {saved.playthrough.seed}, not {options.seed}")
    players = list(saved.players)
    return saved.playthrough, players.index(options.player) if options.player in players else 0


def _follow(rival: Agent, first: Playthrough, delay: float | None) -> None:
    """In a game for one, the opponent has its go from the same seed."""
    session = Session(Playthrough(first.game, first.seed), [rival])
    if session.people:
        print()
        Prompt(session, delay, None).play_out()
        return
    while not session.playthrough.state.is_over:
        session.play({})
    moves = first.game.format_moves(np.ravel(session.playthrough.moves).tolist())
    total = commentary.describe_returns(session.players, session.playthrough.returns())
    print(textwrap.fill(f"From the same start, {total}: {moves}", 80, max_lines=5))
