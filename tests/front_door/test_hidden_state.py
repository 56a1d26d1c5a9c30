"""Nobody is shown what a game hides."""

import io
import sys

import numpy as np
import pytest

import plyground
from plyground.cli.main import main
from plyground.environments import make_gymnasium
from plyground.envs.drawing.raster import rasterise
from plyground.envs.drawing.shapes import text_picture
from plyground.web.app import make_app
from plyground.web.games import GameStore

SPEC = f"python:class={__name__}.Sealed"


class Sealed(plyground.PythonGame):
    """Each seat moves once, and sees only its own number."""

    name, players, chance, action_count, observation_shape = "sealed", 2, True, 1, (1,)

    def start(self, rng):
        return 0, f"SECRET {rng.integers(9)}"

    def player(self, state):
        return state[0]

    def legal_actions(self, state):
        return [0] if state[0] < 2 else []

    def play(self, state, action, rng):
        return (state[0] + 1, state[1]), [0, 0]

    def observe(self, state, player):
        return [70 + player]

    def picture(self, state):
        return text_picture(str(state))


def test_an_env_renders_the_view_of_the_mover_or_of_its_learner():
    text, picture = plyground.make(Sealed, "ansi"), plyground.make(Sealed, "rgb_array")
    text.reset(), picture.reset()
    assert text.render() == "[70.]"
    assert np.array_equal(picture.render(), rasterise(text_picture("[70.]")))
    learner = make_gymnasium(Sealed, "ansi", seat=0)
    learner.reset()
    learner.step(0)
    assert learner.render() == "[70.]"


def test_play_and_replay_never_print_the_state(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0\n")))
    main(["play", SPEC])
    plyground.match(Sealed, "random", "random", games=2, record=(path := tmp_path / "a.jsonl"))
    main(["replay", str(path), "--game", SPEC])
    shown = capsys.readouterr().out
    assert shown.count("Game over") == 2
    assert "SECRET" not in shown


@pytest.mark.parametrize("viewers", [[], [0], [1]])
@pytest.mark.parametrize("actions", [[], [0], [0, 0]])
def test_nor_does_the_page_show_it(tmp_path, actions, viewers):
    client = make_app(GameStore(tmp_path, [Sealed()])).test_client()
    body = {"game": "sealed", "seed": 0, "actions": actions, "viewers": viewers}
    view = client.post("/api/position", json=body).json
    assert view["text"] in [f"[{70 + seat}.]" for seat in viewers or (0, 1)]
    assert ">S<" not in view["svg"]
