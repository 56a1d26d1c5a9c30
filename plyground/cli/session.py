"""A game in progress, and the agents that play it."""

import contextlib
from collections.abc import Iterator, Sequence

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_in_state, start_game
from plyground.agents.human import Human, check_legal
from plyground.agents.process_agent import AGENT_FAILURES, as_agent_error
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError, is_games_fault


class Session:
    """Keeps the agents told of the game. The people's moves come from the caller."""

    def __init__(self, playthrough: Playthrough, agents: Sequence[Agent]) -> None:
        self.playthrough, self.players = playthrough, [agent.name for agent in agents]
        self.people = [seat for seat, agent in enumerate(agents) if isinstance(agent, Human)]
        self._agents = {seat: each for seat, each in enumerate(agents) if seat not in self.people}
        for agent in self._agents.values():
            with _blaming(agent):
                agent.prepare()
        self.rewind(len(playthrough.moves))

    def rewind(self, step: int) -> None:
        """An agent cannot forget a move, so each hears the game again from its start."""
        self.playthrough.rewind(step)
        for seat, agent in self._agents.items():
            with _blaming(agent):
                start_game(agent, derive_seed(self.playthrough.seed, seat))
        for earlier in range(step):
            self._announce(earlier)

    def play(self, typed: dict[int, int]) -> None:
        """Take one step, given the action of each person who is to move."""
        playthrough = self.playthrough
        actions = [typed[s] if s in typed else self._ask(s) for s in playthrough.seats()]
        playthrough.play(actions)
        self._announce(len(playthrough.moves) - 1)

    def _ask(self, seat: int) -> int:
        agent, state = self._agents[seat], self.playthrough.state
        seed = derive_seed(self.playthrough.seed, seat, len(self.playthrough.moves))
        with _blaming(agent):
            action = ask_in_state(agent, state, seat, seed)
            return check_legal(state.game, action, state.legal_actions(seat))

    def _announce(self, step: int) -> None:
        for agent in self._agents.values():
            with _blaming(agent):
                for seat, action in self.playthrough.turns(step):
                    agent.observe(seat, action)


@contextlib.contextmanager
def _blaming(agent: Agent) -> Iterator[None]:
    try:
        yield
    except AGENT_FAILURES as error:
        if is_games_fault(error):
            raise
        reason = error if isinstance(error, PlygroundError) else as_agent_error(error)
        raise PlygroundError(f"{agent.name} failed: {reason}") from error
