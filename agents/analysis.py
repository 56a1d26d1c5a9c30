"""The value of a position and of each move in it, for the browser page."""

import contextlib
import math
import threading
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.profile import profile_of
from plyground.agents.registry import make_agent
from plyground.agents.search.depth_first import DepthFirstSearch
from plyground.agents.search.searcher import Searcher
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.rules import RUNNING
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.spec import load_object, parse_spec

MOST_IDLE = 8


class AgentPool:
    """An agent is lent to one request at a time and reset for it, so tabs never meet in one."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, Agent]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lend(self, spec: str, game: Game, seed: int, edition: int = 0) -> Iterator[Agent]:
        """An agent of another `edition` has stale weights, and is not used again."""
        key = (spec, game, edition)
        with self._lock:
            keys = [kept for kept, _ in self._idle]
            idle = self._idle.pop(keys.index(key))[1] if key in keys else None
        agent = idle or make_agent(spec, game)
        agent.reset(seed)
        yield agent
        with self._lock:
            self._idle = [(key, agent), *self._idle[: MOST_IDLE - 1]]


class Value(NamedTuple):
    """More is better. `text` is short enough for a square."""

    value: float
    text: str


class Analyser:
    """`about` says what a move's value means, and `graph_title` what a position's does."""

    about, graph_title = "", "The first player's score so far"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        self.game, self.state, self.pool = playthrough.game, playthrough.state, pool
        self.returns = playthrough.returns()

    def position(self) -> Value:
        """For seat 0, also in a game that is over."""
        return Value(self.returns[0], signed(self.returns[0]))

    def moves(self, seat: int) -> Sequence[Value]:
        """For `seat`, in the order of its legal actions."""
        raise PlygroundError(f"{self.game.name} has no values for its moves")

    def play_on(
        self, spec: str, rows: Words, seat: int, firsts: Sequence[int | None], steps: int
    ) -> Floats:
        """What `seat` earns in each row, from that row's first action on. Rows end together."""
        game = self.game
        streams = [new_stream(row) for row in range(len(rows))]
        earned, rewards = np.zeros(len(rows)), np.zeros(game.players)
        with self.pool.lend(spec, game, seed=0) as agent:
            for step in range(steps):
                if game.rules.status(rows[0]) != RUNNING:
                    break
                states = [State.from_words(game, words) for words in rows]
                actions = np.empty((len(rows), game.players), np.int64)
                for player in range(game.players):
                    observations = np.array([state.observation(player) for state in states])
                    masks = np.array([state.action_mask(player) for state in states])
                    actions[:, player] = agent.act_batch(observations, masks)
                for row, (words, stream, first) in enumerate(
                    zip(rows, streams, firsts, strict=True)
                ):
                    if step == 0 and first is not None:
                        actions[row, seat] = first
                    game.rules.step(words, actions[row], rewards, stream)
                    earned[row] += rewards[seat]
        return earned


class SearchAnalyser(Analyser):
    """Values run from -1, a sure loss, to 1. Their text is in the evaluator's unit."""

    game: BoardGame
    graph_title = "The first player's advantage"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        page = profile_of(self.game).page
        self._spec, depth = page.search, parse_spec(page.search).options["depth"]
        remark = f"in {page.unit}" if page.unit else f"by a search of up to {depth} moves"
        self.about = f"Values are for the player to move, {remark}"

    def position(self) -> Value:
        state = self.state
        sign = -1 if state.player else 1
        if not state.is_over:
            return self._search(state.action_mask(), sign)
        score = sign * self.game.score(state)
        text = f"{score:+}" if not self.game.rules.win_bonus else "win" if score > 0 else "loss"
        return Value(float(np.sign(score)), text if score else "draw")

    def moves(self, seat: int) -> Sequence[Value]:
        masks = np.eye(self.game.action_count, dtype=np.int8)[self.state.legal_actions()]
        return [self._search(mask, 1) for mask in masks]

    def _search(self, mask: Bytes, sign: int) -> Value:
        with self.pool.lend(self._spec, self.game, seed=0) as agent:
            searcher = cast(Searcher, agent)
            value = sign * searcher.analyse(self.state.observation(), mask).value
            search = cast(DepthFirstSearch, searcher.policy)
            is_draw = self.game.rules.win_bonus and not (search.guessed or search.budget.exhausted)
        if 0 < self.game.rules.win_bonus <= abs(value):
            return Value(math.copysign(1, value), "win" if value > 0 else "loss")
        return Value(
            math.tanh(value / search.evaluator.scale), "draw" if is_draw else signed(value)
        )


def make_analyser(playthrough: Playthrough, pool: AgentPool) -> Analyser:
    generic = SearchAnalyser if isinstance(playthrough.game, BoardGame) else Analyser
    kind: type[Analyser] = load_object(profile_of(playthrough.game).page.analyser or generic)
    return kind(playthrough, pool)


def signed(value: float) -> str:
    rounded = round(value, 1 if abs(value) < 10 else 0)
    return f"{rounded:+g}" if rounded else "0"
