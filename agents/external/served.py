"""One of our agents as another program's engine: what the GTP and NBoard servers share."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TextIO

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_in_state, start_game
from plyground.agents.external.engine import Move
from plyground.agents.process_agent import AGENT_FAILURES, AgentError, as_agent_error
from plyground.agents.registry import make_agent
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import parse_spec


@contextlib.contextmanager
def serving(spec: str, game: str, seed: int | None) -> Iterator[tuple[Agent, TextIO]]:
    """The agent, ready to move, and standard output, which only replies reach meanwhile."""
    if parse_spec(spec).name == "human":
        raise PlygroundError("human cannot be served: standard input carries the protocol")
    # Now, because the agent may take a minute to compile.
    check_integer("seed", seed or 0, 0)
    replies = sys.stdout
    with (
        contextlib.redirect_stdout(sys.stderr),
        contextlib.closing(make_agent(spec, game)) as agent,
    ):
        agent.prepare()
        yield agent, replies


class ServedAgent:
    """Keeps an agent up to date with a game in which a controller may take moves back."""

    def __init__(self, agent: Agent, seed: int | None) -> None:
        self._agent, self._seed, self._games = agent, derive_seed(seed), 0
        # The moves that the agent has observed, or None if it must be reset.
        self._told: list[Move] | None = None

    @property
    def has_moved(self) -> bool:
        return self._told is not None

    def next_game(self) -> None:
        self._games, self._told = self._games + 1, None

    def move(self, moves: list[Move], state: State) -> int:
        """Its legal move in the state that `moves` have led to, or else an `AgentError`."""
        agent, told, self._told = self._agent, self._told, None
        try:
            if told is None or told != moves[: len(told)]:
                start_game(agent, derive_seed(self._seed, self._games))
                told = []
            for move in moves[len(told) :]:
                agent.observe(*move)
            action = ask_in_state(agent, state, state.player)
        except AGENT_FAILURES as error:
            raise as_agent_error(error) from None
        if action not in state.legal_actions():
            name = state.game.format_action(action)
            raise AgentError("illegal", f"played the illegal move {name}")
        self._told = moves
        return action
