"""The value of a position and of each move in it, for the browser page."""

import contextlib
import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.profile import profile_of
from plyground.agents.registry import make_agent
from plyground.agents.search.budget import Budget
from plyground.agents.search.depth_first import DepthFirstSearch
from plyground.agents.search.exact import SolverOnly
from plyground.agents.search.mcts import Mcts
from plyground.agents.search.result import Analysis
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.solver import ALL_SQUARES
from plyground.agents.search.uct_tree import ROOT
from plyground.agents.spaces.traits import is_searchable
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.rules import RUNNING
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.spec import format_spec, load_object, parse_spec

MOST_IDLE = 8
# About a quarter of a second. A count, unlike a clock, gives the same values every time.
SOLVER_NODES = 2_000_000


class AgentPool:
    """An agent is lent to one request at a time and reset for it, so tabs never meet in one."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, Agent]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lend(
        self,
        spec: str,
        game: Game,
        seed: int = 0,
        edition: int = 0,
        make: Callable[[str, Game], Agent] = make_agent,
    ) -> Iterator[Agent]:
        """An agent of another `edition` has stale weights, and is not used again."""
        key = (spec, game, edition)
        with self._lock:
            keys = [kept for kept, _ in self._idle]
            idle = self._idle.pop(keys.index(key))[1] if key in keys else None
        agent = idle or make(spec, game)
        agent.reset(seed)
        yield agent
        with self._lock:
            self._idle = [(key, agent), *self._idle[: MOST_IDLE - 1]]


class Value(NamedTuple):
    """More is better.

    Attributes:
        text: Short enough for a square.
        exact: Whether it is proven. Any other value is an estimate.
        tie_break: Among equal values, more for a faster win or a slower loss.
    """

    value: float
    text: str
    exact: bool = False
    tie_break: float = 0

    @property
    def merit(self) -> tuple[float, float]:
        """The order of moves. Sums that differ only by rounding are equal."""
        return round(self.value, 9), self.tie_break


class Analyser:
    """`about` says what a move's value means, and `graph_title` what a position's does."""

    about, graph_title = "", "The first player's score so far"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        self.game, self.state, self.pool = playthrough.game, playthrough.state, pool
        self.returns = playthrough.returns()

    def position(self) -> Value:
        """For seat 0, also in a game that is over."""
        return Value(self.returns[0], signed(self.returns[0]), exact=True)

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
        with self.pool.lend(spec, game) as agent:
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

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        page = profile_of(self.game).page
        name, written = parse_spec(page.search)
        options = dict(written)
        self._empties = int(str(options.pop("exact", ALL_SQUARES)))
        self._spec, self._depth = format_spec(name, options), int(str(options["depth"]))
        unit = page.unit or "the evaluator's points"
        self.about = f"Values are for the player to move, in {unit}"
        self.graph_title = f"The first player's advantage, in {unit}"

    def position(self) -> Value:
        state = self.state
        sign = -1 if state.player else 1
        if state.is_over:
            score = sign * self.game.score(state)
            return self._proven(score)._replace(value=float(np.sign(score)))
        if solved := self._solve(state.action_mask()):
            return self._proven(sign * solved.value)
        return self._search(state.action_mask(), sign)

    def moves(self, seat: int) -> Sequence[Value]:
        masks = _each_move(self.state)
        # Where the solver cannot prove the best move, the wait for each other is not worth it.
        if (best := self._solve(self.state.action_mask())) is None:
            return [self._search(mask, 1) for mask in masks]
        return [self._beside(best, mask) for mask in masks]

    def _beside(self, best: Analysis, mask: Bytes) -> Value:
        """A move's value where the best one is proven, which no estimate may then beat."""
        if solved := (best if mask[best.action] else self._solve(mask)):
            return self._proven(solved.value)
        bound = self._proven(best.value)._replace(exact=False, tie_break=-math.inf)
        found = self._search(mask, 1)
        return found if found.exact or found.value < bound.value else bound

    def _proven(self, score: float) -> Value:
        if score == 0 or self.game.rules.win_bonus:
            return _verdict(score)
        with self.pool.lend(self._spec, self.game) as agent:
            return Value(_squashed(score, agent), signed(score), True, score)

    def _solve(self, mask: Bytes) -> Analysis | None:
        def make(spec: str, game: Game) -> Agent:
            fields = search_fields(self.game, Budget(max_nodes=SOLVER_NODES), self._empties)
            return Searcher(self.game, SolverOnly(**fields))

        with self.pool.lend("the solver", self.game, make=make) as agent:
            found = cast(Searcher, agent).analyse(self.state.observation(), mask)
        return found if found.proven else None

    def _search(self, mask: Bytes, sign: int) -> Value:
        bonus = self.game.rules.win_bonus
        with self.pool.lend(self._spec, self.game) as agent:
            search = cast(DepthFirstSearch, cast(Searcher, agent).policy)

            def to_depth(depth: int) -> Analysis:
                search.budget.max_depth = max(depth, 1)
                return cast(Searcher, agent).analyse(self.state.observation(), mask)

            found = to_depth(self._depth)
            value, ran_out = sign * found.value, search.budget.exhausted
            if found.proven:
                return self._proven(value - bonus * float(np.sign(value)))
            if bonus:
                # Such an evaluator favours whoever moved last. Over two depths that cancels out.
                deeper = to_depth(found.depth) if ran_out else found
                value = sign * (deeper.value + to_depth(found.depth - 1).value) / 2
            return Value(_squashed(value, agent), signed(value))


class SimulationAnalyser(Analyser):
    """For any other game that can be searched. Values are returns, squashed between -1 and 1."""

    # A game in Python is slow, so a clock ends its searches.
    _FOR_A_MOVE = "mcts:simulations=1000,time=0.05"
    _FOR_A_POSITION = "mcts:simulations=20000,time=0.2"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        game = self.game
        self._is_won_or_lost = game.zero_sum and game.pays_at_end and game.max_return == 1
        unit = "wins less losses per 100 simulated games" if self._is_won_or_lost else "points"
        self.about = f"Values are what the player to move can expect in all, in {unit}"
        self.graph_title = f"What the first player can expect, in {unit}"

    def position(self) -> Value:
        if self.state.is_over:
            return self._value(self.returns[0], True, 0)
        return self._simulate(self._FOR_A_POSITION, self.state.action_mask(), 0)

    def moves(self, seat: int) -> Sequence[Value]:
        return [self._simulate(self._FOR_A_MOVE, mask, seat) for mask in _each_move(self.state)]

    def _simulate(self, spec: str, mask: Bytes, seat: int) -> Value:
        with self.pool.lend(spec, self.game) as agent:
            searcher = cast(Searcher, agent)
            found = searcher.analyse(self.state, mask)
            # The root's mean leans less towards the mover than its best child's does.
            waiters = float(cast(Mcts, searcher.policy).tree.nodes[ROOT]["mean"])
        movers = found.value if found.proven or not self.game.zero_sum else -waiters
        waiters = -movers if self.game.zero_sum else waiters
        to_come = movers if seat == self.state.player else waiters
        is_exact = found.proven and (self.game.zero_sum or seat == self.state.player)
        return self._value(self.returns[seat] + to_come, is_exact, found.depth)

    def _value(self, total: float, is_exact: bool, plies: int) -> Value:
        if not self._is_won_or_lost:
            return Value(total / (1 + abs(total)), signed(total), is_exact)
        if is_exact and total in (-1, 0, 1):
            return _verdict(total / max(plies, 1))
        return Value(total, signed(round(100 * total)), is_exact)


def _each_move(state: State) -> Iterator[Bytes]:
    """For each legal action, a mask that allows no other."""
    actions = np.arange(state.game.action_count)
    return ((actions == action).astype(np.int8) for action in state.legal_actions())


def _verdict(score: float) -> Value:
    """A proven result. A score is further from 0 the sooner the game ends."""
    text = "win" if score > 0 else "loss" if score < 0 else "draw"
    return Value(float(np.sign(score)), text, True, score)


def _squashed(value: float, agent: Agent) -> float:
    """Short of -1 and 1, which are for proofs."""
    search = cast(DepthFirstSearch, cast(Searcher, agent).policy)
    return min(max(math.tanh(value / search.evaluator.scale), -0.999999), 0.999999)


def make_analyser(playthrough: Playthrough, pool: AgentPool) -> Analyser:
    game = playthrough.game
    generic = SimulationAnalyser if is_searchable(game) else Analyser
    generic = SearchAnalyser if isinstance(game, BoardGame) else generic
    kind: type[Analyser] = load_object(profile_of(game).page.analyser or generic)
    return kind(playthrough, pool)


def signed(value: float) -> str:
    rounded = round(value, 1 if abs(value) < 10 else 0)
    return f"{rounded:+g}" if rounded else "0"
