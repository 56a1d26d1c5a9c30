"""The page of each game tells the truth. `python -m tests.envs.game_pages` refreshes them."""

import doctest
import re

import gymnasium
import numpy as np
import pettingzoo
import pytest
from PIL import Image

from plyground.envs.registry import GAMES
from tests.envs.game_pages import BANNER, FOLDER, HEADINGS, banner, page_path, picture, updated_page

every_game = pytest.mark.parametrize("name", GAMES)


@every_game
def test_the_page_follows_the_template_and_its_facts_are_current(name):
    page = page_path(name).read_text()
    assert re.findall(r"^## (.+)", page, re.MULTILINE)[: len(HEADINGS)] == HEADINGS
    assert page == updated_page(name)
    single_id, multi_id = re.findall(r"id \| `(.+?)`", page)
    assert single_id in gymnasium.registry
    assert multi_id in pettingzoo.aec_registry


@every_game
def test_the_examples_print_what_the_page_says(name):
    code = "".join(re.findall(r"```pycon\n(.*?)```", page_path(name).read_text(), re.DOTALL))
    example = doctest.DocTestParser().get_doctest(code, {}, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.failed == 0 < results.attempted


def assert_shows(path, pixels):
    with Image.open(path) as saved:
        difference = np.abs(np.array(saved.convert("RGB"), int) - pixels)
    # The file has fewer colours, and text differs a little between versions of Pillow.
    assert (difference > 40).mean() < 0.005


@every_game
def test_the_picture_is_current(name):
    assert f"]({name}.png)" in page_path(name).read_text()
    assert_shows(FOLDER / f"{name}.png", picture(name))


def test_the_readmes_picture_is_current():
    assert_shows(BANNER, banner())
