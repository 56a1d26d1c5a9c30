"""An Othello agent as an engine for the NBoard GUI."""

import contextlib
import functools
import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TextIO, cast

from plyground.agents.agent import Agent
from plyground.agents.external.engine import Move
from plyground.agents.external.served import ServedAgent
from plyground.agents.process_agent import AGENT_FAILURES, as_agent_error
from plyground.agents.search.budget import MAX_DEPTH
from plyground.agents.search.depth_first import DepthFirstSearch
from plyground.agents.search.exact import SolverOnly
from plyground.agents.search.searcher import Searcher
from plyground.envs.board_rules import PASS
from plyground.envs.othello.game import Othello
from plyground.envs.othello.ggf import format_ggf_move, parse_ggf
from plyground.envs.state import State
from plyground.support.console import printable
from plyground.support.errors import PlygroundError
from plyground.support.threads import Stop, Stopped

_COMMAND = re.compile(r"[\s\ufeff]*(set\s+\w+|\w+)(.*)", re.DOTALL)
_VALUE_OR_TIME = re.compile(r"(?<=[\s/])[-+]?([\d.]+(e[-+]\d+)?|nan|inf)", re.IGNORECASE)
# A script that ends its input with `go` still gets the answer, unless that takes longer than this.
_SECONDS_AFTER_INPUT, _SECONDS_TO_STOP = 10.0, 1.0


class _Board(NamedTuple):
    """All that a search needs, so that commands may change the server's while it runs."""

    start: State
    moves: list[Move]
    state: State
    depth: int | None = None

    def after(self, actions: list[int], state: State) -> "_Board":
        moves = [(ply % 2, action) for ply, action in enumerate(actions, self.state.player)]
        return self._replace(moves=self.moves + moves, state=state)


class NBoardServer:
    """One thread reads commands, and another thinks, so that `ping` is always answered at once.

    Args:
        seed: Decides the agent's chance in each game.
    """

    def __init__(self, agent: Agent, seed: int | None, replies: TextIO) -> None:
        self._game, self._replies = cast(Othello, agent.game), replies
        self._agent, self._served = agent, ServedAgent(agent, seed)
        # Only these searches have a depth, and values in discs.
        self._searcher: Searcher | None = None
        if isinstance(agent, Searcher) and isinstance(agent.policy, DepthFirstSearch | SolverOnly):
            self._searcher = agent
        start = self._game.initial_state()
        self._board = _Board(start, [], start)
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._stop, self._writing = Stop(), threading.RLock()
        self._commands: dict[str, Callable[[str], None]] = {
            "nboard": self._greet,
            "set depth": self._set_depth,
            "set game": self._set_game,
            "move": self._move,
            "go": lambda _: self._think(self._go),
            "hint": lambda count: self._think(functools.partial(self._hint, _count(count))),
            "ping": self._ping,
            "learn": lambda _: self._say("learned"),
        }

    def serve(self, lines: Iterable[str]) -> None:
        """Obey each line, until `quit` or the last one."""
        thinker = threading.Thread(target=self._work, daemon=True)
        thinker.start()
        try:
            if not any(map(self._obey, lines)):
                self._jobs.put(None)
                thinker.join(_SECONDS_AFTER_INPUT)
        finally:
            self._stop.set()
            self._jobs.put(None)
            thinker.join(_SECONDS_TO_STOP)

    def _obey(self, line: str) -> bool:
        """Whether the line ends the session."""
        command = _COMMAND.match(line)
        name = " ".join(command[1].lower().split()) if command else ""
        if command and name in self._commands:
            try:
                self._commands[name](command[2].strip())
            except PlygroundError as error:
                self._say(f"status {name} was refused: {error}")
        return name == "quit"

    def _say(self, line: str) -> None:
        with self._writing:
            print(" ".join(printable(line).split()), file=self._replies, flush=True)

    def _greet(self, version: str) -> None:
        self._say("set myname Plyground")

    def _set_depth(self, depth: str) -> None:
        self._board = self._board._replace(depth=min(_count(depth), MAX_DEPTH))

    def _set_game(self, text: str) -> None:
        start, actions, state = parse_ggf(self._game, text)
        earlier = self._board
        self._board = earlier._replace(start=start, moves=[], state=start).after(actions, state)
        # A GUI may send the whole game before every move.
        if start != earlier.start or len(actions) <= len(earlier.moves):
            self._jobs.put(self._served.next_game)

    def _move(self, text: str) -> None:
        board = self._board
        for move in self._game.split_moves(_VALUE_OR_TIME.sub(" ", text)) or [text]:
            board = board.after(*self._game.play_written(board.state, move))
        self._board = board

    def _ping(self, number: str) -> None:
        with self._writing:
            self._stop.set()
            self._stop = Stop()
            self._say(f"pong {number}")

    def _think(self, answers: Callable[[_Board], Iterator[str]]) -> None:
        board, stop = self._board, self._stop

        def say(line: str) -> None:
            # Nothing about an earlier position may follow a pong.
            with self._writing:
                if stop.is_set():
                    raise Stopped
                self._say(line)

        def job() -> None:
            if stop.is_set():
                return
            if self._searcher and board.depth:
                self._searcher.budget.max_depth = board.depth
            try:
                for line in answers(board):
                    say(line)
            except AGENT_FAILURES as error:
                say(f"status the agent failed: {as_agent_error(error)}")

        self._jobs.put(functools.partial(stop.run, job))

    def _work(self) -> None:
        while job := self._jobs.get():
            # The reading thread also finds out if the GUI has gone.
            with contextlib.suppress(Stopped, BrokenPipeError):
                job()

    def _go(self, board: _Board) -> Iterator[str]:
        if board.state.legal_actions() in ([], [PASS]):
            yield "=== PA"
            return
        started = time.monotonic()
        move = format_ggf_move(self._game, self._served.move(board.moves, board.state))
        value = f"{self._searcher.policy.result.value + 0.0:.2f}" if self._searcher else ""
        yield f"=== {move}/{value}/{time.monotonic() - started:.3f}" if value else f"=== {move}"

    def _hint(self, count: int, board: _Board) -> Iterator[str]:
        if self._searcher is None:
            yield f"status {self._agent.name} gives no hints: it does not value moves in discs"
            return
        state, mask = board.state, board.state.action_mask().copy()
        for _ in range(min(count, len(state.legal_actions()))):
            found = self._searcher.analyse(state.observation(), mask)
            mask[found.action] = 0
            line = "".join(format_ggf_move(self._game, action) for action in found.line)
            depth = "100%" if found.proven else found.depth
            yield f"search {line} {found.value:.2f} 0 {depth}"


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) == 0:
        raise PlygroundError(f"{text[:20]!r} is not a whole number above 0")
    return int(text)
