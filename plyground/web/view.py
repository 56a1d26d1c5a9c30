"""All that the page shows of a game and of a position."""

import inspect
from pathlib import Path
from typing import Any

from plyground.agents.profile import profile_of
from plyground.envs.drawing.shapes import Picture, Rectangle, Spot
from plyground.envs.drawing.svg import to_svg
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough


def about(game: Game) -> dict[str, str]:
    page, options = profile_of(game).page, game.identity.options
    style = Path(inspect.getfile(game.picture)).with_name("page.css")
    return {
        "name": game.name,
        "title": (page.title or game.name) + (f" ({options})" if options else ""),
        "style": style.read_text(encoding="utf-8") if style.is_file() else "",
    } | {key: getattr(page, key) for key in ("rules", "controls", "score")}


def describe(playthrough: Playthrough) -> dict[str, Any]:
    game, state = playthrough.game, playthrough.state
    picture, movers = game.picture(state), playthrough.seats()
    legal = state.legal_actions(movers[0]) if movers else []
    return {
        "svg": to_svg(picture),
        "text": game.format_state(state),
        "seats": [seat._asdict() for seat in picture.seats],
        "spots": [_place(spot, picture) for spot in picture.spots],
        "movers": movers,
        "legal": [{"action": action, "name": game.format_action(action)} for action in legal],
        "history": [
            [{"seat": seat, "name": game.format_action(action)} for seat, action in turns]
            for turns in map(playthrough.turns, range(len(playthrough.moves)))
        ],
        "last": _last_spot(playthrough),
        "returns": playthrough.returns(),
    }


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
