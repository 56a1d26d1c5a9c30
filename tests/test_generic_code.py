"""Generic code asks the game or its profile, and never which game it has."""

import ast
import re

import pytest

from plyground.envs.registry import GAMES
from tests.conftest import ROOT

# Besides each game's own folders, these are about one game, or are the table of all of them.
ABOUT_A_GAME = (
    "envs/registry.py",
    "plyground/__init__.py",
    "plyground/cli/download.py",
    "plyground/cli/gtp.py",
    "plyground/cli/nboard.py",
    "plyground/cli/tour",
    "plyground/cli/train.py",
    "train/coin_partitions.py",
    "train/prefer_search.py",
    "train/studies/",
    *(f"train/{name}" for name in GAMES),
    *(f"{layer}/{name}/" for layer in ("envs", "agents") for name in GAMES),
)
NAME = "|".join(GAMES)
# A name or a spec as a whole string, or a module in a game's folder. Prose may give examples.
NAMES_A_GAME = re.compile(rf"^({NAME})(:.*|-v\d+)?$|plyground\.\w+\.({NAME})\b")


def generic_files(*suffixes):
    for folder in ("envs", "agents", "train", "plyground"):
        for path in sorted((ROOT / folder).rglob("*")):
            name = path.relative_to(ROOT).as_posix()
            if path.suffix in suffixes and not name.startswith(ABOUT_A_GAME):
                yield name, path.read_text(encoding="utf-8")


def games_named(source):
    tree = ast.parse(source)
    # A flag has to have some game as its default.
    defaults = {
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == "game"
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            texts = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            texts = [alias.name for alias in node.names]
        else:
            texts = [node.value] if isinstance(node, ast.Constant) and node not in defaults else []
        yield from (text for text in texts if isinstance(text, str) and NAMES_A_GAME.search(text))


def test_no_generic_module_names_a_game():
    found = {name: list(games_named(source)) for name, source in generic_files(".py")}
    assert len(found) > 100
    assert {name: texts for name, texts in found.items() if texts} == {}


def test_the_page_names_no_game():
    quoted = re.compile(rf"""["'`]({NAME})["'`]|^\s*({NAME}):""", re.MULTILINE)
    files = dict(generic_files(".js", ".css", ".html"))
    assert files
    assert [name for name, source in files.items() if quoted.search(source)] == []


@pytest.mark.parametrize(
    "source",
    [
        'if game.name == "othello": ...',
        'TABLE = {"dice": 1}',
        'spec = f"tsp:cities={count}"',
        "from plyground.envs.coin_arena.game import CoinArena",
        "from plyground.agents import isolation",
        'load_object("plyground.agents.connect_four.solver:make_solver")',
    ],
)
def test_each_way_to_name_a_game_is_caught(source):
    assert list(games_named(source))
