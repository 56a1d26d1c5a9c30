"""Describes the public interface as plain data, using nothing but that interface."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import io
import json
import os
import re
from unittest import mock

import gymnasium
import pettingzoo

import plyground
from plyground.cli.main import main

GAMES = ["othello", "connect_four", "tic_tac_toe", "isolation", "dice", "coin_arena", "tsp"]


def find(reference):
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(module), name)


def parameters(function):
    """[name, kind, default] for each. The default is None if there is none, and otherwise text."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[each.name, each.kind.name, _default(each)] for each in found]


def _default(parameter):
    if parameter.default is parameter.empty:
        return None
    is_plain = isinstance(parameter.default, bool | int | float | str | tuple | None)
    return repr(parameter.default) if is_plain else "an object"


def _blank_network(observations, action_masks):
    return 0.0 * action_masks, [0.0] * len(action_masks)


def _match():
    return plyground.match("tic_tac_toe", "random", "random", games=2, workers=1)


def _tournament():
    return plyground.tournament("tic_tac_toe", ["random", "tactical"], games=2, workers=1)


# What the public functions return. Their classes are private, but their members are not.
OBJECTS = {
    "game": lambda: plyground.make_game("connect_four"),
    "othello": lambda: plyground.make_game("othello"),
    "dice": lambda: plyground.make_game("dice"),
    "tsp": lambda: plyground.make_game("tsp"),
    "coin arena": lambda: plyground.make_game("coin_arena"),
    "state": lambda: plyground.make_game("tic_tac_toe").initial_state(),
    "agent": lambda: plyground.make_agent("random", "tic_tac_toe"),
    "search": lambda: plyground.make_agent("alphabeta:depth=1", "tic_tac_toe"),
    "analysis": lambda: make_object("search").analyse(
        make_object("state").observation(), make_object("state").action_mask()
    ),
    "network agent": lambda: plyground.NetworkAgent(_blank_network, "tic_tac_toe", 1),
    "found": lambda: make_object("network agent").search([make_object("state")]),
    "aec env": lambda: plyground.make("tic_tac_toe"),
    "parallel env": lambda: plyground.make_parallel("coin_arena"),
    "gymnasium env": lambda: gymnasium.make("plyground/TicTacToe-v0"),
    "vector env": lambda: gymnasium.make_vec("plyground/TicTacToe-v0", 2),
    "sb3 env": lambda: plyground.make_sb3("tic_tac_toe", 2),
    "batch": lambda: plyground.make_batch("tic_tac_toe", 2),
    "step": lambda: make_object("batch").reset(),
    "match result": _match,
    "tournament result": _tournament,
    "grade": lambda: plyground.grade("tic_tac_toe", "random"),
    "tour": lambda: plyground.solve_tour([[0, 0], [0, 1], [1, 1], [1, 0]], "nearest"),
}


@functools.cache
def make_object(name):
    return find(name) if ":" in name else OBJECTS[name]()


def member_names(thing):
    names = set(dir(thing))
    if dataclasses.is_dataclass(thing):
        names |= {each.name for each in dataclasses.fields(thing)}
    return {name for name in names if not name.startswith("_")}


def member_parameters(thing, name):
    """None for a member that is not a method."""
    is_method = callable(inspect.getattr_static(thing, name, None))
    return parameters(getattr(thing, name)) if is_method else None


def run(*arguments):
    """What a command prints."""
    printed = io.StringIO()
    with (
        mock.patch.dict(os.environ, COLUMNS="200"),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(SystemExit),
    ):
        main(arguments)
    return re.sub(r"\x1b\[[\d;]*m", "", printed.getvalue())


def subcommands(*command):
    return re.findall(r"^  (\w+) ", run(*command, "--help"), re.MULTILINE)


def flags(command):
    """For each flag, whether it takes a value."""
    text = run(*command.split(), "--help")
    rows = re.findall(
        r"^\W {0,2}(?:-\w, )?(--\w[\w-]*)( [A-Z]{2}| [{\[]| N\b)?", text, re.MULTILINE
    )
    return {flag: bool(value) for flag, value in rows}


def specs(game):
    """The options of the game, and of each agent and evaluator that suits it."""
    listing = json.loads(run("list", game, "--json"))
    return {
        f"{kind} {entry['name']}": {"options": entry["options"], "required": entry["required"]}
        for kind in ("games", "agents", "evaluators")
        for entry in listing[kind]
    }


def ids():
    registries = {
        "gymnasium": gymnasium.registry,
        "aec": pettingzoo.aec_registry,
        "parallel": pettingzoo.parallel_registry,
    }
    return {
        kind: sorted(each for each in registry if each.startswith("plyground/"))
        for kind, registry in registries.items()
    }
