"""The fingerprints that a record keeps, by which a resumed run knows its game and its agents."""

import contextlib
from collections.abc import Iterator, Sequence

from plyground.agents.agent import Agent
from plyground.agents.evaluation.play.entrants import names_a_module
from plyground.agents.fingerprint import fingerprint
from plyground.agents.registry import make_agent
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

# An object may change as it plays, if only in a cache. It keeps the fingerprint that it began with.
_BEFORE_PLAY: dict[str, str] = {}


@contextlib.contextmanager
def fingerprints(game: Game, agents: Sequence[str | Agent]) -> Iterator[list[str | None]]:
    """The game's, and then each agent's. They play inside the block."""
    roots = [game, *agents]
    found = [_of_spec(each, game) if isinstance(each, str) else _of_object(each) for each in roots]
    try:
        yield found
    finally:
        for root, before in zip(roots, found, strict=True):
            if isinstance(root, Agent | Game) and before is not None:
                _BEFORE_PLAY[fingerprint(root)] = before


def _of_object(root: Agent | Game) -> str:
    found = fingerprint(root)
    return _BEFORE_PLAY.get(found, found)


def _of_spec(spec: str, game: Game) -> str | None:
    """None for an agent that cannot be made here. If it has to play, that will report the cause."""
    with contextlib.suppress(PlygroundError):
        if names_a_module(spec):
            from plyground.agents.external.isolated import IsolatedAgent

            with contextlib.closing(IsolatedAgent(spec, game)) as isolated:
                return isolated.fingerprint()
        with contextlib.closing(make_agent(spec, game)) as agent:
            return fingerprint(agent)
    return None
