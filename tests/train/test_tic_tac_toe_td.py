import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plyground
from plyground.agents.tic_tac_toe import td
from plyground.cli.main import main
from tests.agents.tic_tac_toe.test_td import results


def train(folder, *arguments):
    main(["train", "tic_tac_toe_td", "--run-dir", str(folder), *arguments])
    return json.loads((folder / "result.json").read_text())


def test_against_random_it_nears_the_best_and_logs_exact_rates(tmp_path):
    scalars = train(tmp_path, "--games", "2000000")["scalars"]
    agent = plyground.make_agent(f"td:path={tmp_path}", "tic_tac_toe")
    for seat, name, best in ((0, "first", 191 / 192), (1, "second", 874 / 945)):
        margin = results(agent, seat, np.mean)
        assert margin > best - 0.005
        assert scalars[f"{name}/win"] - scalars[f"{name}/loss"] == pytest.approx(margin)
    curve = EventAccumulator(str(tmp_path / "events")).Reload().Scalars("second/win")
    assert curve[0].value < 0.8 < curve[-1].value == pytest.approx(scalars["second/win"])


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    arguments = ("--games", "3000", "--opponent", "self")
    train(tmp_path / "whole", *arguments)
    learn, calls = td.learn, iter(range(100))

    def interrupted(*given):
        learn(*given)
        if next(calls) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(td, "learn", interrupted)
    with pytest.raises(SystemExit, match="130"):
        train(tmp_path / "broken", *arguments)
    train(tmp_path / "broken", "--resume")
    whole, broken = (tmp_path / name / "model.safetensors" for name in ("whole", "broken"))
    assert whole.read_bytes() == broken.read_bytes()


@pytest.mark.parametrize("flag", ["--games", "--step-size"])
def test_zero_is_refused_before_anything_is_written(tmp_path, capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        train(tmp_path / "run", flag, "0")
    assert f"{flag} must be" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_documented_command_makes_the_shipped_table(tmp_path):
    train(tmp_path, "--opponent", "self", "--exploration", "0.7")
    made, shipped = td.load_table(tmp_path), td.load_table(td.SHIPPED_TABLE)
    np.testing.assert_allclose(made.values, shipped.values, atol=1e-6)
