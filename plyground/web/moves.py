"""Asking an offered agent for its moves, without keeping anybody waiting for long."""

import math
import time
from typing import Any

from plyground.agents.analysis import AgentPool
from plyground.agents.calling import ask_in_state
from plyground.agents.registry import agents_for
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError
from plyground.support.spec import format_spec, load_object, option_parameters, parse_spec
from plyground.support.threads import Stop, Stopped
from plyground.web.agents import AgentChoice
from plyground.web.requests import MOST_MOVES

# Seconds a move: for an agent that can play by a clock instead, for that clock, and for any other.
BEFORE_A_CLOCK, ON_THE_CLOCK, WITHOUT_A_CLOCK = 3, 1, 30
_SECONDS_FOR_THE_REST = 2
# A search looks at its stop several times a second, so a longer gap was spent compiling.
_LONGEST_GAP = 0.5


class _Patience(Stop):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.left, self._last_look = seconds, time.monotonic()

    def is_set(self) -> bool:
        now = time.monotonic()
        self.left -= min(now - self._last_look, _LONGEST_GAP)
        self._last_look = now
        return self.left < 0 or super().is_set()


def choose(
    choice: AgentChoice, playthrough: Playthrough, seat: int, pool: AgentPool, rest: bool
) -> dict[str, Any]:
    """With `rest`, an agent that is alone plays on for a while, so that it can keep its plan."""
    game, first = playthrough.game, len(playthrough.moves)
    if rest and game.players > 1:
        raise PlygroundError("rest is for a game for one")
    seed, actions = derive_seed(playthrough.seed, first, seat), list[int]()
    for spec, seconds in _attempts(choice.spec, game):
        patience, until = _Patience(seconds), math.inf
        try:
            with pool.lend(spec, game, seed, choice.edition) as agent:
                while True:
                    actions.append(patience.run(ask_in_state, agent, playthrough.state, seat))
                    if rest:
                        playthrough.play(actions[-1])
                    until = min(until, time.monotonic() + _SECONDS_FOR_THE_REST)
                    is_done = playthrough.state.is_over or first + len(actions) >= MOST_MOVES
                    if not rest or is_done or time.monotonic() > until:
                        answer = {"action": actions[0], "hurried": spec != choice.spec}
                        return answer | ({"actions": playthrough.moves[first:]} if rest else {})
                    patience.left = seconds
        except Stopped:
            if patience.left >= 0:
                raise
    raise PlygroundError(f"{choice.label} found no move in {seconds} s; choose another player")


def _attempts(spec: str, game: Game) -> list[tuple[str, float]]:
    """Specs, each with its seconds. A depth that is quick in one game takes hours in another."""
    name, options = parse_spec(spec)
    if "time" in options:
        return [(spec, math.inf)]
    factory = agents_for(game).get(name)
    if factory is None or "time" not in option_parameters(load_object(factory)):
        return [(spec, WITHOUT_A_CLOCK)]
    timed = format_spec(name, {**options, "time": ON_THE_CLOCK})
    return [(spec, BEFORE_A_CLOCK), (timed, WITHOUT_A_CLOCK)]
