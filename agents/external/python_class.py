"""`python:class=module.Class,...`: a user's own `Agent`, named in a spec."""

import inspect
from typing import Any

from plyground.agents.agent import Agent
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.spec import UnknownOptionError, load_user_object, read_loosely


def make_python_agent(game: Game, **options: str) -> Agent:
    """Your own `class=module.Class`. Further keys go to it, as does `game` if it names one."""
    reference = str(options.pop("class", ""))
    kind = _find_class(reference)
    signature = inspect.signature(kind)
    parameters = signature.parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    arguments: dict[str, Any] = {"game": game} if "game" in parameters else {}
    for key, text in options.items():
        if key == "game" or (key not in parameters and not takes_any):
            raise UnknownOptionError(reference, key, [n for n in parameters if n != "game"])
        arguments[key] = read_loosely(key, str(text), parameters.get(key))
    try:
        return kind(**arguments)
    except Exception as error:
        raise PlygroundError(f"cannot make {reference}: {type(error).__name__}: {error}") from error


def _find_class(reference: str) -> type[Agent]:
    module_name, _, name = reference.rpartition(".")
    if not module_name or not name:
        raise PlygroundError("python needs the option class=module.Class")
    kind = load_user_object(reference)
    if not (isinstance(kind, type) and issubclass(kind, Agent)):
        raise PlygroundError(f"{reference} is not a subclass of plyground.Agent")
    return kind
