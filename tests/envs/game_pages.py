"""The parts of docs/games that come from the code.

`python -m tests.envs.game_pages` writes each page's facts, and draws its picture and the README's.
"""

import functools
import inspect
import re
from pathlib import Path

import numpy as np
from PIL import Image

from plyground import make_game
from plyground.envs.board_game import BoardGame
from plyground.envs.drawing.raster import rasterise
from plyground.envs.registry import GAMES
from plyground.envs.state import State
from plyground.registration import gymnasium_id
from plyground.support.spec import option_parameters
from tests.envs.playthroughs import random_game

FOLDER = Path(__file__).parents[2] / "docs" / "games"
BANNER = FOLDER.parent / "banner.png"
HEADINGS = ["Facts", "Rules", "Observation", "Actions", "Rewards", "Positions"]
_FACTS = re.compile(r"(?<=## Facts\n\n).*?(?=\n## Rules)", re.DOTALL)
# What each picture shows: a position, a list of actions, or a seed and a count of random steps.
_SCENES = {
    "othello": "f5d6c3d3c4f4f6f3e6e7d7g6d8c5c6c7",
    "connect_four": "4453326544552",
    "tic_tac_toe": "b2 b1 a1 c3 a3 c1 a2",
    "isolation": (2, 13),
    "dice": "1 1 6",
    "coin_arena": (1, 45),
    "tsp": [9, 11, 7, 5, 0, 6, 2, 17, 16, 8, 13, 14, 12, 1],
}


def _table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def facts(name):
    game = make_game(name)
    kinds = "AEC and Parallel" if game.simultaneous else "AEC"
    turns = ", moving at once" if game.simultaneous else ", taking turns" * (game.players > 1)
    values = f"`{np.dtype(game.observation_dtype)}`, from 0 to {game.observation_high}"
    rows = [
        ("Gymnasium id", f"`{gymnasium_id(name, game.version)}`"),
        ("PettingZoo id", f"`plyground/{name}-v{game.version}` ({kinds})"),
        ("Players", f"{game.players}{turns}"),
        ("Chance", "yes" if game.chance else "no"),
        ("Zero-sum", "yes" if game.zero_sum else "no"),
        ("Observation", f"`{game.observation_shape}`, {values}"),
        ("Actions", f"`Discrete({game.action_count})`"),
    ]
    if isinstance(game, BoardGame):
        rows.append(("Symmetries", str(len(game.symmetries))))
        rows.append(("Random plies that open a match", str(game.opening_plies)))
    meanings = dict(
        re.findall(
            r"^ {4}(\w+): (.+)$",
            "\n".join(filter(None, map(inspect.getdoc, type(game).__mro__))),
            re.MULTILINE,
        )
    )
    options = [
        (f"`{key}`", f"`{parameter.default}`", meanings[key])
        for key, parameter in option_parameters(type(game)).items()
    ]
    tables = [_table(["Name", f"`{name}`"], rows)]
    tables += [_table(["Option", "Default", "Meaning"], options)] if options else []
    return "\n".join(["<!-- Written by `python -m tests.envs.game_pages`. -->\n", *tables])


def page_path(name):
    return FOLDER / f"{name}.md"


def updated_page(name):
    return _FACTS.sub(lambda _: facts(name), page_path(name).read_text())


def scene_of(name):
    game, scene = make_game(name), _SCENES[name]
    if isinstance(scene, str):
        state = game.parse_position(scene)
    elif isinstance(scene, list):
        state = functools.reduce(State.play, scene, game.initial_state(1))
    else:
        _, state = list(random_game(game, scene[0]))[scene[1]]
    return game.picture(state)


def picture(name):
    return rasterise(scene_of(name), 400)


def banner(height=240):
    """Some games side by side, at one height."""
    panels = []
    for scene in map(scene_of, ["othello", "connect_four", "isolation", "coin_arena", "tsp"]):
        longer_side = height * max(scene.frame.width / scene.frame.height, 1)
        panels.append(rasterise(scene, round(longer_side)))
    return np.hstack(panels)


def save(pixels, path):
    image = Image.fromarray(pixels).quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1)
    image.save(path, optimize=True)


if __name__ == "__main__":
    for name in GAMES:
        page_path(name).write_text(updated_page(name))
        save(picture(name), FOLDER / f"{name}.png")
    save(banner(), BANNER)
