"""Every command in the manual has its flags and specs checked, and the quick ones run."""

import importlib.util
import io
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import tyro

import plyground
from benchmarks.__main__ import NAMES as BENCHMARKS
from plyground.cli.main import main
from plyground.support.spec import parse_spec
from tests.conftest import ROOT
from tests.manual import PAGES, blocks, commands, run_python, with_examples, write_modules

# The commands that are run, and the flags that cut each short. The others train, serve, or
# need the reader's files, and have tests of their own.
SHORTENED = {
    "list": [],
    "play": ["--delay", "0"],
    "replay": [],
    "solve": [],
    "match": ["--games", "2", "--workers", "1"],
    "tournament": ["--games", "2", "--workers", "1"],
    "rate": ["--games", "20", "--workers", "1"],
    "grade": ["--samples", "10"],
}
SPEC_FIELDS = ("a", "b", "agent", "agents", "opponent", "player")
FILE_OPTIONS = ("path", "weights", "command", "instance", "book")
OTHER_PROGRAMS = ("cd", "git", "pip", "source", "tensorboard")


class ParsedError(Exception):
    """Stops a command as soon as it has read its flags."""


def parse_only(module, arguments):
    parse = tyro.cli

    def stop(*given, **settings):
        raise ParsedError(parse(*given, **settings))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tyro, "cli", stop)
        patch.setattr(sys, "argv", [module, *arguments])
        patch.delitem(sys.modules, module, raising=False)
        with pytest.raises(ParsedError) as stopped:
            runpy.run_module(module, run_name="__main__")
    return stopped.value.args[0]


def builds(make, spec, *arguments):
    """False if the spec needs a file that only the reader has. Any other mistake is raised."""
    options = parse_spec(spec).options
    files = [Path(options[key].split()[0]).name for key in FILE_OPTIONS if key in options]
    try:
        make(spec, *arguments)
    except plyground.PlygroundError as error:
        if not any(name in str(error) for name in files):
            raise
        return False
    return True


def check_specs(options):
    """Returns whether the command can run unattended."""
    game = getattr(options, "game", None)
    if not isinstance(game, str):
        return True
    if game.endswith(".toml") or not builds(plyground.make_game, game):
        return False
    values = [getattr(options, name, None) or () for name in SPEC_FIELDS]
    specs = [spec for value in values for spec in ([value] if isinstance(value, str) else value)]
    built = [builds(plyground.make_agent, spec, game) for spec in specs]
    # `play` leaves quietly at the end of input, where a match gives up.
    return all(built) and ("human" not in specs or hasattr(options, "player"))


def check_plyground(arguments):
    if {"--help", "--version"} & set(arguments):
        run_python("-m", "plyground", *arguments)
        return
    command, options = arguments[0], parse_only("plyground", arguments)
    if hasattr(options, "check"):
        (options.tuned() if hasattr(options, "tuned") else options).check()
    if check_specs(options) and command in SHORTENED:
        main([*arguments, *SHORTENED[command]])


def check_module(module, arguments):
    source = Path(importlib.util.find_spec(module).origin).read_text(encoding="utf-8")
    if re.search(r"_options\(|tyro\.cli\(|\(Trainer\):", source):
        parse_only(module, arguments)
    else:
        assert not any(word.startswith("-") and word not in source for word in arguments)


def check_make(arguments):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    settings = dict(word.split("=", 1) for word in arguments if "=" in word)
    assert {word for word in arguments if "=" not in word} <= set(targets)
    flags = shlex.split(settings.get("ARGS", ""))
    if "train" in arguments:
        parse_only("train.othello_nn", flags)
    for name in settings.get("ONLY", "").split():
        assert name in BENCHMARKS
        if flags:
            check_module(f"benchmarks.{name}", flags)


def check(words):
    match words:
        case ["plyground", *arguments] | ["python", "-m", "plyground", *arguments]:
            check_plyground(arguments)
        case ["python", "-m", module, *arguments] if module not in ("pip", "venv"):
            check_module(module, arguments)
        case ["python", script, *_] if script != "-m":
            assert Path(script).exists() or (ROOT / script).exists()
        case ["make", *arguments]:
            check_make(arguments)
        case _:
            assert words[0] in (*OTHER_PROGRAMS, "python")


@pytest.fixture(autouse=True)
def _readers_folder(tmp_path, monkeypatch):
    for page in PAGES:
        write_modules(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize("page", with_examples("sh"))
def test_the_commands_on_a_page(page):
    for words in commands(page):
        print("$", shlex.join(words))
        check(words)


@pytest.mark.skipif(not Path("/usr/games/gtp-rhino").exists(), reason="GRhino is not installed")
def test_the_tournament_file_runs():
    (settings,) = blocks(ROOT / "docs" / "evaluation.md", "toml")
    Path("tournament.toml").write_text(settings)
    main(["tournament", "tournament.toml", *SHORTENED["tournament"]])
    assert Path("report.html").exists()


@pytest.mark.parametrize(
    "command",
    [
        "plyground match othello random random --gmes 2",
        "plyground match othello alphabeta:dept=2,weights=runs/mine random",
        "plyground play dice --opponent mcts",
        "plyground train othello_nn --seed -1",
        "plyground replay missing.jsonl",
        "python -m train.othello_nn --sead 1",
        "make bench ONLY=nothing",
        "make tset",
        "plygrond list",
    ],
)
def test_a_mistake_in_an_example_is_caught(command):
    with pytest.raises((SystemExit, AssertionError, plyground.PlygroundError)):
        check(shlex.split(command))
