"""The product as it is installed, used from a project with its own `train`, `envs` and `agents`."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import urllib.request
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.conftest import ROOT

pytestmark = pytest.mark.slow

TRIPWIRE = "raise SystemExit('Plyground imported a module of the project that uses it')"
PROJECT = {
    "train.py": TRIPWIRE,
    "envs/__init__.py": TRIPWIRE,
    "agents/__init__.py": "",
    "agents/mine.py": """
import plyground

class First(plyground.Agent):
    def act(self, observation, action_mask):
        return action_mask.argmax()
""",
}
# Permissions do not bind root, who gets a read-only mount that only this command sees.
READ_ONLY_MOUNT = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that what is not yet committed is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "--all"], ["commit", "--message", "Test"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    run(sys.executable, "-m", "build", "--no-isolation", repository)
    return next(repository.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """It starts with no kernel cache."""
    return tmp_path_factory.mktemp("home")


def needed_by(requirements):
    """The installed distributions that these requirements lead to."""
    found, waiting = {}, [(Requirement(each), "") for each in requirements]
    while waiting:
        wanted, asked_extra = waiting.pop()
        if wanted.marker is None or wanted.marker.evaluate({"extra": asked_extra}):
            for extra in {"", *wanted.extras}:
                if (wanted.name, extra) not in found:
                    found[wanted.name, extra] = each = importlib.metadata.distribution(wanted.name)
                    waiting += [(Requirement(text), extra) for text in each.requires or ()]
    return found.values()


def install(source, folder):
    """A new environment with the declared dependencies alone, linked to spare their download."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    declared = settings["project"]["dependencies"] + settings["build-system"]["requires"]
    for distribution in needed_by(declared):
        for name in {path.parts[0] for path in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    pip = (sys.executable, "-m", "pip", "--python", folder, "install", "--no-index")
    run(*pip, "--no-build-isolation", source, env=without_our_paths())


def without_our_paths():
    hidden = ("PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    return {name: value for name, value in os.environ.items() if name not in hidden}


@pytest.fixture(params=["read-only wheel", "wheel", "git URL"])
def installed(request, repository, wheel, tmp_path):
    """The environment's folder, and what each command is started through."""
    folder = tmp_path / "environment"
    install(f"git+{repository.as_uri()}" if request.param == "git URL" else wheel, folder)
    if request.param != "read-only wheel":
        yield folder, []
    elif os.geteuid() == 0:
        if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"]).returncode:
            pytest.skip("root can write anywhere, and here it cannot make a mount of its own")
        yield folder, ["unshare", "--mount", "sh", "-c", READ_ONLY_MOUNT, folder]
    else:
        run("chmod", "-R", "a-w", folder)
        yield folder, []
        run("chmod", "-R", "u+w", folder)


def fetch(url, body=None):
    content = body and json.dumps(body).encode()
    request = urllib.request.Request(url, content, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=300) as answer:
        return answer.read()


def check_the_page(url):
    assert b"Plyground" in fetch(url)
    static = ROOT / "plyground" / "web" / "static"
    for path in filter(Path.is_file, static.rglob("*")):
        assert fetch(f"{url}static/{path.relative_to(static).as_posix()}") == path.read_bytes()
    offered = json.loads(fetch(f"{url}api/menu?game=othello"))["agents"]
    own_run = next(each["id"] for each in offered if "othello_nn-1" in each["label"])
    game = {"game": "othello", "seed": 0, "actions": []}
    for agent in (own_run, "alphabeta:eval=nn"):
        move = json.loads(fetch(f"{url}api/move", game | {"agent": agent}))
        game["actions"].append(move["action"])
    position = json.loads(fetch(f"{url}api/position", game))
    assert "<svg" in position["svg"]
    assert "X 3, O 3; X to move" in position["text"]


def test_training_a_match_and_the_page_work(installed, home, tmp_path, request):
    (folder, launcher), project = installed, tmp_path / "project"
    for name, text in PROJECT.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    there = {"cwd": project, "env": without_our_paths() | {"HOME": str(home)}}
    # Unlike the command, `python -m` looks in the project's folder first.
    python, command = [*launcher, folder / "bin/python"], [*launcher, folder / "bin/plyground"]

    probe = "import os, plyground as p; print(p.__path__[0], os.access(p.__path__[0], os.W_OK))"
    location, is_writable = run(*python, "-c", probe, **there).rsplit(maxsplit=1)
    assert Path(location).is_relative_to(folder)
    assert is_writable == str("read-only" not in request.node.name)

    run(*python, "-m", "plyground.train.othello_nn", "--preset", "smoke", **there)
    assert (project / "runs" / "othello_nn-1" / "model.safetensors").is_file()
    assert list(home.glob(".cache/plyground/kernels/*"))

    players = ("alphabeta:depth=2,eval=nn", "python:class=agents.mine.First")
    result = json.loads(
        run(*command, "match", "othello", *players, "--games=20", "--json", **there)
    )
    assert result["score"] >= 0.9
    assert not any("forfeit" in warning for warning in result["warnings"])

    serve = [*python, "-m", "plyground", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **there) as server:
        try:
            check_the_page(re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0])
        finally:
            server.kill()
