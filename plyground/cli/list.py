"""`plyground list`: the games, agents and evaluators, read from their registries."""

import inspect
import json
import shutil
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import gymnasium
from tyro.conf import Positional, arg

from plyground.agents.evaluators.registry import evaluators_for
from plyground.agents.profile import Factory
from plyground.agents.registry import agents_for
from plyground.envs.game import Game
from plyground.envs.registry import GAMES, make_game
from plyground.registration import gymnasium_id
from plyground.support.command import parse_options
from plyground.support.spec import format_spec, load_object, option_parameters

Entry = dict[str, Any]

_INDENT = 19
_OTHER_GAMES = """
Other games
  python:class=MODULE.CLASS    a game of your own
  openspiel:name=NAME          one of OpenSpiel's games
  pettingzoo:id=ID             one of PettingZoo's"""


@dataclass(frozen=True)
class Options:
    """Show the games, agents and evaluators. A spec is name:option=value,option=value."""

    game: Annotated[Positional[str | None], arg(metavar="GAME")] = None
    """Show only what suits this game."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground list")
    games = [make_game(name) for name in (GAMES if options.game is None else [options.game])]
    listing = {
        "games": [_describe_game(game) for game in games],
        "agents": list(_describe_factories(agents_for, games)),
        "evaluators": list(_describe_factories(evaluators_for, games)),
    }
    if options.json:
        print(json.dumps(listing, default=str))
        return
    print("Games")
    for entry in listing["games"]:
        _print_entry(entry, f"{entry['id'] or 'no id'}; players: {entry['players']}")
    if options.game is None:
        print(_OTHER_GAMES)
    _print_section("Agents", listing["agents"])
    _print_section("Evaluators (a search's eval=)", listing["evaluators"])


def _describe_game(game: Game) -> Entry:
    name = gymnasium_id(game.name, game.version)
    return {
        "name": game.name,
        "id": name if name in gymnasium.registry else None,
        "players": game.players,
        **_describe_options(game.option_parameters()),
    }


def _describe_factories(
    factories_for: Callable[[Game], Mapping[str, Factory]], games: Sequence[Game]
) -> Iterator[Entry]:
    """An entry for each factory: one name can have different options in different games."""
    by_name: dict[str, dict[Callable[..., object], list[str]]] = {}
    for game in games:
        for name, source in factories_for(game).items():
            by_name.setdefault(name, {}).setdefault(load_object(source), []).append(game.name)
    for name, suited in by_name.items():
        for factory, names in suited.items():
            summary = " ".join(inspect.cleandoc(factory.__doc__ or "").split("\n\n")[0].split())
            options = _describe_options(option_parameters(factory))
            yield {"name": name, "games": names, "summary": summary, **options}


def _describe_options(parameters: Mapping[str, inspect.Parameter]) -> Entry:
    required = [name for name, each in parameters.items() if each.default is each.empty]
    defaults = {name: None if name in required else p.default for name, p in parameters.items()}
    return {"options": defaults, "required": required}


def _format_options(entry: Mapping[str, Any]) -> str:
    """Each with its default, as a spec would spell it."""
    words = []
    for name, default in entry["options"].items():
        if default is None:
            words.append(f"{name} (required)" if name in entry["required"] else name)
        else:
            value = str(default).lower() if isinstance(default, bool) else default
            words.append(format_spec("", {name: value}).removeprefix(":"))
    return " ".join(words)


def _print_section(title: str, entries: Sequence[Entry]) -> None:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        games = "every game" if len(entry["games"]) == len(GAMES) else ", ".join(entry["games"])
        groups.setdefault(games, []).append(entry)
    for games, members in groups.items():
        print(f"\n{title} for {games}")
        for entry in members:
            _print_entry(entry, entry["summary"])


def _print_entry(entry: Entry, summary: str) -> None:
    width = max(shutil.get_terminal_size().columns - _INDENT, _INDENT)
    options = _format_options(entry)
    paragraphs = (summary, options and f"options: {options}")
    lines = [line for each in paragraphs for line in textwrap.wrap(each, width)]
    text = ("\n" + " " * _INDENT).join(lines)
    print(f"  {entry['name']:<{_INDENT - 3}} {text}".rstrip())
