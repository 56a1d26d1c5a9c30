"""`gtp:command=...`: an engine that speaks the Go Text Protocol."""

import re
import time

import numpy as np

from plyground.agents.external.engine import Engine, EngineAgent
from plyground.agents.process_agent import HANG_SECONDS, AgentError
from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame
from plyground.support.errors import PlygroundError

_COLOURS = ("black", "white")
# A reply starts a line with = or ?, and ends with an empty line. Anything before it is chatter,
# and so is a line of a banner, such as ===== or = Name =.
_REPLY = re.compile(rb"^([=?])(?![=?]|[^\n]*=[ \t]*\n)\d*(.*?)\n[ \t]*\n", re.DOTALL | re.MULTILINE)


class GtpAgent(EngineAgent):
    """An outside engine that speaks GTP.

    GTP cannot set up a position, so the engine must be told of every move through `observe`.
    """

    # A banner that looks just like a reply puts every real one a command late.
    _may_lag = False

    def __init__(self, game: BoardGame, *, command: str, timeout: float = HANG_SECONDS) -> None:
        super().__init__(game, command, timeout)

    def _greet(self) -> None:
        rows, columns = self.game.observation_shape[:2]
        size = rows if rows == columns else f"{columns} {rows}"
        self._may_lag = bool(self._order(f"boardsize {size}", self._patience))

    def act(self, observation: Array, action_mask: Array) -> int:
        if not np.array_equal(observation, self._state.observation()):
            raise PlygroundError(
                "a GTP engine cannot be shown a position: call reset(), then observe() every move"
            )
        self.nanoseconds = 0
        if (legal := self._state.legal_actions()) == [self.game.pass_action]:
            return legal[0]
        self._catch_up()
        started, player = time.perf_counter_ns(), self._state.player
        answer = self._order(f"genmove {_COLOURS[player]}", self.timeout)
        self.nanoseconds = time.perf_counter_ns() - started
        self._sent = None
        action = self._read_move(answer)
        self._sent = [*self._played, (player, action)]
        return action

    def _catch_up(self) -> None:
        self.prepare()
        if (unsent := self._unsent()) is None:
            self._order("clear_board", self._patience)
            unsent = self._played
        for player, action in unsent:
            # Some engines need to hear of a pass, and others refuse it.
            move = f"play {_COLOURS[player]} {self.game.format_action(action)}"
            self._order(move, self.timeout, optional=action == self.game.pass_action)

    def _order(self, command: str, seconds: float, *, optional: bool = False) -> str:
        with self._talking() as engine:
            engine.send(command)
            accepted, answer = _reply(engine, command, seconds)
            if self._may_lag and command.startswith("genmove"):
                self._may_lag = False
                if accepted and not answer:
                    accepted, answer = _reply(engine, command, seconds)
            if not accepted and not optional:
                raise AgentError("error", f"the engine refused {command!r}: {answer}")
        return answer


def _reply(engine: Engine, command: str, seconds: float) -> tuple[bool, str]:
    """Whether the engine accepted the command, and what it said."""
    sign, text = engine.expect(_REPLY, command, seconds).groups()
    return sign == b"=", text.decode(errors="replace").strip()
