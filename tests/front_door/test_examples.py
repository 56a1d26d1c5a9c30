import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

OLD_GYMNASIUM = Path(os.environ.get("PLYGROUND_OLD_GYMNASIUM", ROOT / ".venv" / "gymnasium-1.2.2"))


def run_python(*arguments, first_on_path=()):
    paths = [*map(str, first_on_path), str(ROOT), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, cwd=ROOT, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mean_return(output):
    steps, mean = re.search(r"(\d+) steps; mean return (\S+)", output).groups()
    assert int(steps) >= 100
    return float(mean)


def script_of(page, folder):
    script = folder / "page.py"
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)))
    return script


# Random play against `random`, from either seat, returns 0.
@pytest.mark.parametrize(
    ("name", "least"), [("maskable_ppo", -1), ("ppo", -1), ("cleanrl_style", 0.5)]
)
def test_examples_train(name, least, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert least <= mean_return(capsys.readouterr().out) <= 1


@pytest.mark.parametrize(
    "name",
    [
        "subproc_vec_env",
        "async_vector_env",
        pytest.param("torchrl_reinforce", marks=pytest.mark.slow),
        pytest.param("tianshou_dqn", marks=pytest.mark.slow),
    ],
)
def test_examples_train_in_a_process_of_their_own(name):
    assert -1 <= mean_return(run_python(f"examples/{name}.py")) <= 1


def test_the_page_on_environments_runs(tmp_path):
    names = runpy.run_path(str(script_of("environments.md", tmp_path)))
    assert names["step"].observation.shape == (1024, 8, 8, 2)


def test_the_readme_runs(tmp_path):
    names = runpy.run_path(str(script_of("../README.md", tmp_path)))
    assert names["result"].interval[0] > 0.5


def test_the_page_on_adding_a_game_runs(tmp_path):
    script = script_of("adding-a-game.md", tmp_path)
    with script.open("a") as file:
        file.write(
            "import pettingzoo\nprint(pettingzoo.make('aec', 'plyground/bust-v0', limit=5).game)"
        )
    assert run_python(script).strip() == "<game bust:limit=5>"


@pytest.mark.slow
def test_the_gymnasium_tests_pass_on_the_oldest_gymnasium():
    path = {"first_on_path": [OLD_GYMNASIUM]}
    version = run_python("-c", "import gymnasium; print(gymnasium.__version__)", **path)
    assert version.strip() == "1.2.2", f"`make test-slow` installs it in {OLD_GYMNASIUM}"
    tests = ["tests/envs/adapters", "tests/front_door/test_conformance.py"]
    assert " passed" in run_python("-m", "pytest", "-q", *tests, **path)
