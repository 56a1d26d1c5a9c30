"""`nboard:command=...`: an engine that speaks NBoard's protocol."""

import re
import time

import numpy as np

from plyground.agents.external.engine import Engine, EngineAgent
from plyground.agents.process_agent import HANG_SECONDS
from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame
from plyground.envs.othello.ggf import format_ggf, format_ggf_move
from plyground.support.errors import PlygroundError, check_integer

# An evaluation and a time may follow the move, after slashes or spaces.
_MOVE = re.compile(rb"^===(?!=)[ \t]*([^\s/]*)[^\n]*\n", re.MULTILINE)
_USUAL_DEPTH, _DEEPEST = 12, 60
_OUR_GREETING = b"set myname Plyground\n"


class NBoardAgent(EngineAgent):
    """An outside engine that speaks NBoard's protocol. `depth` is its midgame depth (12)."""

    def __init__(
        self,
        game: BoardGame,
        *,
        command: str,
        depth: int | None = None,
        timeout: float = HANG_SECONDS,
    ) -> None:
        super().__init__(game, command, timeout)
        self._depth = None if depth is None else check_integer("depth", depth, 1, _DEEPEST)
        self._pings = 0

    def _greet(self) -> None:
        with self._talking() as engine:
            engine.send("nboard 2")
            if self._depth is not None:
                engine.send(f"set depth {self._depth}")
            greeting = self._ping(engine, self._patience)
            # The protocol requires a depth before `go`, but ours has one in its spec already.
            if self._depth is None and _OUR_GREETING not in greeting:
                engine.send(f"set depth {_USUAL_DEPTH}")

    def act(self, observation: Array, action_mask: Array) -> int:
        is_followed = np.array_equal(observation, self._state.observation())
        state = self._state if is_followed else self.game.state_from_observation(observation)
        self.nanoseconds = 0
        if state.is_over:
            raise PlygroundError(f"{self.name} cannot move: the game is over")
        if (legal := state.legal_actions()) == [self.game.pass_action]:
            return legal[0]
        with self._talking() as engine:
            # Single moves let the engine keep what it has learnt about this game.
            if is_followed and (unsent := self._unsent()) is not None:
                for _, action in unsent:
                    engine.send(f"move {format_ggf_move(self.game, action)}")
                self._ping(engine, self.timeout)
            else:
                start = self.game.initial_state() if is_followed else state
                actions = [action for _, action in self._played] if is_followed else []
                engine.send(f"set game {format_ggf(start, actions)}")
                self._ping(engine, self._patience)
            self._sent = list(self._played) if is_followed else None
            started = time.perf_counter_ns()
            engine.send("go")
            answer = engine.expect(_MOVE, "go", self.timeout)[1]
            self.nanoseconds = time.perf_counter_ns() - started
        return self._read_move(answer.decode(errors="replace"))

    def _ping(self, engine: Engine, seconds: float) -> bytes:
        """What the engine said meanwhile. Whatever follows the pong is about the new position."""
        self._pings += 1
        command = f"ping {self._pings}"
        engine.send(command)
        pong = re.compile(rb"^pong[ \t]+%d[ \t]*\n" % self._pings, re.MULTILINE)
        return engine.expect(pong, command, seconds).string
