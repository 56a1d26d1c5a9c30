"""The view of each game."""

from plyground.agents.sb3.views.view import View
from plyground.envs.errors import PlygroundError
from plyground.envs.game import Game
from plyground.envs.registry import GAMES
from plyground.envs.spec import load_object


def make_view(game: Game) -> View:
    if game.name not in GAMES:
        raise PlygroundError(
            f"the move network has no features for {game.name}: give SB3 its own MlpPolicy"
        )
    view: View = load_object(f"plyground.agents.sb3.views.{game.name}:make_view")(game)
    return view
