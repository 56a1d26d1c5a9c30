"""All that the page shows of a game and of a position."""

import inspect
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from plyground.agents.process_agent import Offence
from plyground.agents.profile import profile_of
from plyground.agents.review.moves import is_duel, scoresheet_numbers
from plyground.envs.drawing.boards import SEAT_COLOURS
from plyground.envs.drawing.shapes import Picture, Rectangle, Seat, Spot
from plyground.envs.drawing.svg import to_svg
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.state import State

# The folders of a path among a game's options.
_FOLDERS = re.compile(r"[^=]*[/\\]")


def about(game: Game) -> dict[str, Any]:
    page, options = profile_of(game).page, _FOLDERS.sub("", game.identity.options)
    style = Path(inspect.getfile(game.picture)).with_name("page.css")
    return {
        "name": game.name,
        "title": (page.title or game.name) + (f" ({options})" if options else ""),
        "style": style.read_text(encoding="utf-8") if style.is_file() else "",
        "rules": page.rules,
        "controls": page.controls,
        "score": page.score or ("" if game.zero_sum else "score"),
        "simultaneous": game.simultaneous,
        "duel": is_duel(game),
        "transcripts": game.is_deterministic,
        "masters": profile_of(game).master_games is not None,
    }


def describe(
    playthrough: Playthrough, forfeit: Offence | None, viewers: Sequence[int]
) -> dict[str, Any]:
    """`viewers` are the seats of the people at the page, from whom a game may keep secrets."""
    game, state = playthrough.game, playthrough.state
    movers = [] if forfeit else playthrough.seats()
    mover = min(movers, key=lambda seat: seat not in viewers, default=None)
    viewer = viewers[0] if viewers and mover not in viewers else mover
    keeps_moves = movers and viewers and not game.perfect_information
    legal = state.legal_actions(mover) if movers and (viewer == mover or not keeps_moves) else []
    # The moves are told at the end, and without chance the whole state follows from them.
    if game.perfect_information or not (movers or game.chance):
        board = _whole_board(playthrough)
    else:
        board = _seen_by(state.player if viewer is None else viewer, state)

    steps = range(len(playthrough.moves))

    def turn(step: int, seat: int, action: int) -> dict[str, Any]:
        name = game.format_action(action) if seat == viewer or not keeps_moves else "?"
        is_pass = name != "?" and (action == game.pass_action or name.lower() == "pass")
        is_forced = is_pass and len(playthrough.states[step].legal_actions(seat)) == 1
        return {"seat": seat, "name": name} | ({"forced_pass": True} if is_forced else {})

    return {
        **board,
        "choices": game.format_choices(state) if legal and not board["drawn"] else "",
        "movers": movers,
        "legal": [{"action": action, "name": game.format_action(action)} for action in legal],
        "history": [
            [turn(step, seat, action) for seat, action in playthrough.turns(step)] for step in steps
        ],
        "numbers": [step + 1 for step in steps] if keeps_moves else scoresheet_numbers(playthrough),
        "returns": final_returns(playthrough, forfeit),
    }


def _whole_board(playthrough: Playthrough) -> dict[str, Any]:
    game, state = playthrough.game, playthrough.state
    picture, is_map = game.picture(state), profile_of(game).page.controls == "map"
    return {
        "svg": to_svg(picture),
        "text": game.format_state(state),
        "drawn": type(game).picture is not Game.picture,
        "seats": _seats(game, picture),
        "spots": [
            _place(spot, picture) | ({"name": game.format_action(at)} if is_map else {})
            for at, spot in enumerate(picture.spots)
        ],
        "last": _last_spot(playthrough),
    }


def _seen_by(seat: int, state: State) -> dict[str, Any]:
    game = state.game
    picture, text = game.picture_view(state, seat), game.format_view(state, seat)
    is_drawn = type(game).picture_view is not Game.picture_view
    board = {"svg": to_svg(picture), "text": text, "drawn": is_drawn}
    spots = [_place(spot, picture) for spot in picture.spots]
    return {**board, "seats": _seats(game, game.picture(state)), "spots": spots, "last": None}


def final_returns(playthrough: Playthrough, forfeit: Offence | None) -> list[float]:
    """With what a forfeit pays in a match."""
    game, earned = playthrough.game, playthrough.returns()
    if forfeit is None:
        return earned
    paid = game.forfeit_rewards(playthrough.state.words, forfeit.seat)
    return [float(each if game.zero_sum else each + earned[seat]) for seat, each in enumerate(paid)]


def _seats(game: Game, picture: Picture) -> list[dict[str, str]]:
    names = [f"Player {seat + 1}" for seat in range(game.players)]
    plain = map(Seat, names if game.players > 1 else ["Player"], itertools.cycle(SEAT_COLOURS))
    return [seat._asdict() for seat in picture.seats or plain]


def _last_spot(playthrough: Playthrough) -> dict[str, list[float]] | None:
    """Taken from the picture before the move: a column's spot rises as it fills."""
    game = playthrough.game
    if not playthrough.moves or game.simultaneous or profile_of(game).page.controls == "holding":
        return None
    [(_, action)] = playthrough.turns(len(playthrough.moves) - 1)
    before = game.picture(playthrough.states[-2])
    return _place(before.spots[action], before) if action < len(before.spots) else None


def _place(spot: Spot, picture: Picture) -> dict[str, list[float]]:
    x, y, radius, reach = spot
    box = Rectangle(x - radius, y - radius, 2 * radius, 2 * radius, None)
    return {"box": _shares(box, picture.frame), "reach": _shares(reach or box, picture.frame)}


def _shares(box: Rectangle, frame: Rectangle) -> list[float]:
    """Left, top, width and height, as shares of the frame's."""
    left, top = (box.x - frame.x) / frame.width, (box.y - frame.y) / frame.height
    shares = (left, top, box.width / frame.width, box.height / frame.height)
    return [round(share, 5) for share in shares]
