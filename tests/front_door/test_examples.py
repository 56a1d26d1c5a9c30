import os
import re
import runpy
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.manual import run_python

OLD_GYMNASIUM = Path(os.environ.get("PLYGROUND_OLD_GYMNASIUM", ROOT / ".venv" / "gymnasium-1.2.2"))


def mean_return(output):
    steps, mean = re.search(r"(\d+) steps; mean return (\S+)", output).groups()
    assert int(steps) >= 100
    return float(mean)


# Random play against `random`, from either seat, returns 0.
@pytest.mark.parametrize(
    ("name", "least"), [("maskable_ppo", -1), ("ppo", -1), ("cleanrl_style", 0.5)]
)
def test_examples_train(name, least, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert least <= mean_return(capsys.readouterr().out) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "subproc_vec_env",
        "async_vector_env",
        "torchrl_reinforce",
        "tianshou_dqn",
    ],
)
def test_examples_train_in_a_process_of_their_own(name):
    assert -1 <= mean_return(run_python(f"examples/{name}.py")) <= 1


@pytest.mark.slow
def test_rllib_learns_with_masks(ray_address, monkeypatch, tmp_path):
    # The script joins the tests' cluster, and like it keeps to the loopback address.
    monkeypatch.setenv("RAY_ADDRESS", ray_address)
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "")
    # RLlib writes its logs into the home folder.
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", f"{Path.home()}/.cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    output = run_python("examples/rllib_masked_ppo.py", first_on_path=[OLD_GYMNASIUM])
    assert mean_return(output) > 0.3


@pytest.mark.slow
def test_chomp_passes_every_check_and_its_first_player_wins():
    assert float(run_python("examples/chomp.py")) > 0


def selfplay_score(monkeypatch, capsys, *flags):
    monkeypatch.setattr("sys.argv", ["selfplay_ppo.py", *flags])
    runpy.run_path(str(ROOT / "examples" / "selfplay_ppo.py"), run_name="__main__")
    return float(re.search(r"([\d.]+)% \(", capsys.readouterr().out)[1])


def test_self_play_ppo_is_short_and_learns(monkeypatch, capsys):
    assert len((ROOT / "examples" / "selfplay_ppo.py").read_text().splitlines()) < 150
    flags = "--game=tic_tac_toe", "--steps=100000", "--opponent=random"
    assert selfplay_score(monkeypatch, capsys, *flags) > 75


@pytest.mark.slow
def test_self_play_ppo_beats_tactical_at_connect_four(monkeypatch, capsys):
    assert selfplay_score(monkeypatch, capsys) >= 80


@pytest.mark.slow
def test_the_gymnasium_tests_pass_on_the_oldest_gymnasium():
    path = {"first_on_path": [OLD_GYMNASIUM]}
    version = run_python("-c", "import gymnasium; print(gymnasium.__version__)", **path)
    assert version.strip() == "1.2.2", f"`make test-slow` installs it in {OLD_GYMNASIUM}"
    tests = ["tests/envs/adapters", "tests/front_door/test_conformance.py"]
    assert " passed" in run_python("-m", "pytest", "-q", *tests, **path)
