"""The value of a position and of each move in it, for reviews and the browser page."""

import contextlib
import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.profile import profile_of
from plyground.agents.registry import make_agent
from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.depth_first import DepthFirstSearch
from plyground.agents.search.exact import SolverOnly
from plyground.agents.search.mcts import Mcts
from plyground.agents.search.result import Analysis
from plyground.agents.search.searcher import Searcher, search_fields
from plyground.agents.search.solver import most_exact
from plyground.agents.search.uct_tree import ROOT
from plyground.agents.spaces.traits import NO_CHANCE, ZERO_SUM, is_searchable
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.rules import RUNNING
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_number
from plyground.support.spec import format_spec, load_object, parse_spec

MOST_IDLE = 8
# About a quarter of a second. A count, unlike a clock, gives the same values every time.
SOLVER_NODES = 2_000_000
REVIEW_NODES = 5_000_000
# These would make values depend on the machine's load, or come from no search.
_NOT_IN_REVIEWS = ("time", "threads", "book")
# The unit of a game that is only won, drawn or lost.
RESULTS = "points (a win is 1, a loss -1)"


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


class Bounds(NamedTuple):
    """What is proven of a value."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def exact(self) -> bool:
        return self.low == self.high

    def turned(self, seat: int) -> "Bounds":
        """In a zero-sum game, from seat 0's view to `seat`'s, or back."""
        return Bounds(0.0 - self.high, 0.0 - self.low) if seat else self


UNPROVEN = Bounds()


class Value(NamedTuple):
    """More is better.

    Attributes:
        text: Short enough for a square.
        exact: Whether it is proven. Any other value is an estimate.
        tie_break: Among equal values, more for a faster win or a slower loss.
        unsquashed: What `value` was, where it has been squashed to lie between -1 and 1.
    """

    value: float
    text: str
    exact: bool = False
    tie_break: float = 0
    unsquashed: float | None = None

    @property
    def amount(self) -> float:
        """The value in the analyser's `unit`, in which values can be subtracted."""
        return float(self.value if self.unsquashed is None else self.unsquashed)

    @property
    def merit(self) -> tuple[float, float]:
        """The order of moves. Sums that differ only by rounding are equal."""
        return round(self.amount, 9), self.tie_break

    def within(self, bounds: Bounds) -> "Value":
        """An estimate gives way to what is proven."""
        amount = min(max(self.amount, bounds.low), bounds.high)
        if self.exact or (amount == self.amount and not bounds.exact):
            return self
        return Value(amount, signed(amount), bounds.exact, -math.inf)


class Comparison(NamedTuple):
    """The best action, its value and a played move's. `solved` says that no action is better."""

    action: int
    best: Value
    played: Value
    solved: bool


class Analyser:
    """`about` says what a move's value means, and `graph_title` what a position's does.

    Attributes:
        effort: How many times the usual work a search may do.
    """

    about, graph_title, unit = "", "The first player's score so far", "points"
    effort = 1.0

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        self.game, self.state, self.pool = playthrough.game, playthrough.state, pool
        self.returns = playthrough.returns()

    def position(self) -> Value:
        """For seat 0, also in a game that is over."""
        return Value(self.returns[0], signed(self.returns[0]), exact=True)

    def moves(self, seat: int) -> Sequence[Value]:
        """For `seat`, in the order of its legal actions."""
        raise PlygroundError(f"{self.game.name} has no values for its moves")

    def compare(self, seat: int, action: int, known: Bounds = UNPROVEN) -> Comparison:
        """An action, whose value lies within `known`, beside the best. Among equals it is best."""
        values = dict(zip(self.state.legal_actions(seat), self.moves(seat), strict=True))
        values[action] = values[action].within(known)
        best = max(values, key=lambda each: (values[each].merit, each == action))
        exact = all(value.exact for value in values.values())
        return Comparison(best, values[best], values[action], exact)

    def scaled(self, nodes: int) -> int:
        return math.ceil(self.effort * nodes)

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


class SolvingAnalyser(Analyser):
    """Compares moves by the solver where that finishes, and else by a search without a clock."""

    def compare(self, seat: int, action: int, known: Bounds = UNPROVEN) -> Comparison:
        state, nodes = self.state, self.review_nodes()
        top = self._solve(state.action_mask(), nodes) if nodes else None
        if top is not None:
            own = top if top.action == action else self._solve(_only(state, action), nodes)
            best, played = self._solved(top), self._solved(own) if own else None
            known = known._replace(high=min(known.high, best.amount))
            played = played or self._estimate([action])[0].within(known)
            is_equal = played.exact and played.merit >= best.merit
            return Comparison(action if is_equal else top.action, best, played, solved=True)
        chosen, is_sure = self._choose(state.action_mask())
        values = self._estimate(list(dict.fromkeys([chosen, action])))
        if is_sure and values[0].exact:
            known = known._replace(high=min(known.high, values[0].amount))
        best, played = values[0], values[-1].within(known)
        others = state.action_mask() - _only(state, action)
        if chosen == action and played.amount < best.amount and others.any():
            # The search's own move is refuted, so it chooses again.
            chosen, is_sure = self._choose(others)
            [best] = self._estimate([chosen])
        solved = is_sure and best.exact and (played.exact or known.high <= best.amount)
        if chosen == action or played.merit >= best.merit:
            chosen, best = action, played
        return Comparison(chosen, best, played, solved and best.exact)

    def review_nodes(self) -> int:
        """What the solver may spend on one move of a review."""
        raise NotImplementedError

    def _solved(self, found: Analysis) -> Value:
        raise NotImplementedError

    def _choose(self, mask: Bytes) -> tuple[int, bool]:
        """The search's move, and whether it is proven to be the best that `mask` allows."""
        raise NotImplementedError

    def _estimate(self, actions: Sequence[int]) -> list[Value]:
        """Each move's value, from searches that are alike."""
        raise NotImplementedError

    def _solve(self, mask: Bytes, nodes: int, exact: int | None = None) -> Analysis | None:
        reach = most_exact(self.game) if exact is None else exact

        def make(spec: str, game: Game) -> Agent:
            return Searcher(game, SolverOnly(**search_fields(game, Budget(max_nodes=nodes), reach)))

        with self.pool.lend(f"the solver of {reach}, {nodes}", self.game, make=make) as agent:
            found = cast(Searcher, agent).analyse(self.state, mask)
        return found if found.proven else None


class SearchAnalyser(SolvingAnalyser):
    """Values run from -1, a sure loss, to 1. Their text is in the evaluator's unit."""

    game: BoardGame

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        page = profile_of(self.game).page
        name, written = parse_spec(page.search)
        options = dict(written)
        self._empties = int(str(options.pop("exact", most_exact(self.game))))
        self._spec = self.review_search = format_spec(name, options)
        unit = page.unit or "the evaluator's points"
        self.about = f"Values are for the player to move, in {unit}"
        self.graph_title = f"The first player's advantage, in {unit}"
        self.unit = RESULTS if self.game.rules.win_bonus else page.unit or self.unit

    def position(self) -> Value:
        state = self.state
        sign = -1 if state.player else 1
        if state.is_over:
            score = sign * self.game.score(state)
            return self._proven(score)._replace(value=float(np.sign(score)))
        if solved := self._solve_soon(state.action_mask()):
            return self._proven(sign * solved.value)
        return self._search(self._spec, [state.action_mask()], sign)[0]

    def moves(self, seat: int) -> Sequence[Value]:
        masks = _each_move(self.state)
        # Where the solver cannot prove the best move, the wait for each other is not worth it.
        if (best := self._solve_soon(self.state.action_mask())) is None:
            return [self._search(self._spec, [mask])[0] for mask in masks]
        return [self._beside(best, mask) for mask in masks]

    def review_nodes(self) -> int:
        return self.scaled(REVIEW_NODES)

    def _solve_soon(self, mask: Bytes) -> Analysis | None:
        is_further = self.effort > 1 and self.review_nodes()
        return self._solve(mask, self.scaled(SOLVER_NODES), None if is_further else self._empties)

    def _beside(self, best: Analysis, mask: Bytes) -> Value:
        """A move's value where the best one is proven, which no estimate may then beat."""
        if solved := (best if mask[best.action] else self._solve_soon(mask)):
            return self._solved(solved)
        bound = self._solved(best)._replace(exact=False, tie_break=-math.inf)
        [found] = self._search(self._spec, [mask])
        return found if found.exact or found.value < bound.value else bound

    def _solved(self, found: Analysis) -> Value:
        return self._proven(found.value)

    def _proven(self, score: float) -> Value:
        if score == 0 or self.game.rules.win_bonus:
            return _verdict(score)
        with self.pool.lend(self._spec, self.game) as agent:
            return Value(_squashed(score, agent), signed(score), True, score, score)

    def _review_spec(self) -> str:
        """Twice the effort buys about one more ply."""
        name, written = parse_spec(self.review_search)
        options = {key: value for key, value in written.items() if key not in _NOT_IN_REVIEWS}
        depth = int(str(options["depth"])) + round(math.log2(self.effort))
        limits = {"depth": min(max(depth, 2), MAX_DEPTH)}
        if "nodes" in options:
            limits["nodes"] = self.scaled(int(str(options["nodes"])))
        return format_spec(name, {**options, **limits})

    def _choose(self, mask: Bytes) -> tuple[int, bool]:
        spec = self._review_spec()
        with self.pool.lend(spec, self.game) as agent:
            found, _ = self._to_depth(agent, mask, _depth_of(spec))
        return found.action, found.proven

    def _estimate(self, actions: Sequence[int]) -> list[Value]:
        return self._search(self._review_spec(), [_only(self.state, each) for each in actions])

    def _search(self, spec: str, masks: Sequence[Bytes], sign: int = 1) -> list[Value]:
        """The best allowed move's value for each mask, all at the deepest ply that all reach."""
        bonus, depth = self.game.rules.win_bonus, _depth_of(spec)
        with self.pool.lend(spec, self.game) as agent:
            searched = [self._to_depth(agent, mask, depth) for mask in masks]
            reached = min((found.depth for found, ran_out in searched if ran_out), default=depth)
            values = []
            for mask, (found, _) in zip(masks, searched, strict=True):
                if found.proven:
                    values.append(self._proven(sign * (found.value - bonus * np.sign(found.value))))
                    continue
                if reached < depth:
                    found, _ = self._to_depth(agent, mask, reached)
                value = sign * found.value
                if bonus:
                    # Such an evaluator favours whoever moved last. Two depths cancel that out.
                    value = (value + sign * self._to_depth(agent, mask, reached - 1)[0].value) / 2
                squashed = _squashed(value, agent)
                values.append(Value(squashed, signed(value), unsquashed=None if bonus else value))
            return values

    def _to_depth(self, agent: Agent, mask: Bytes, depth: int) -> tuple[Analysis, bool]:
        """What the search finds, and whether it ran out of nodes."""
        searcher = cast(Searcher, agent)
        searcher.budget.max_depth = max(depth, 1)
        return searcher.analyse(self.state, mask), searcher.budget.exhausted


class SimulationAnalyser(SolvingAnalyser):
    """For any other game that can be searched. Values are returns, squashed between -1 and 1."""

    # A game in Python is slow, so a clock ends its searches.
    _FOR_A_MOVE = "mcts:simulations=1000,time=0.05"
    _FOR_A_POSITION = "mcts:simulations=20000,time=0.2"
    # A review has no clock. These are its solver's nodes and its simulations.
    _IF_COMPILED, _IN_PYTHON = (500_000, 20_000), (20_000, 500)

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        game = self.game
        self._is_won_or_lost = game.zero_sum and game.pays_at_end and game.max_return == 1
        self._nodes, self._simulations = self._IF_COMPILED if game.compiled else self._IN_PYTHON
        unit = "wins less losses per 100 simulated games" if self._is_won_or_lost else "points"
        self.about = f"Values are what the player to move can expect in all, in {unit}"
        self.graph_title = f"What the first player can expect, in {unit}"
        self.unit = RESULTS if self._is_won_or_lost else self.unit

    def position(self) -> Value:
        if self.state.is_over:
            return self._value(self.returns[0], True, 0)
        return self._simulate(self._FOR_A_POSITION, self.state.action_mask(), 0)

    def moves(self, seat: int) -> Sequence[Value]:
        # More than the usual effort goes to the solver, if it can prove the best move.
        nodes = self.review_nodes() if self.effort > 1 else 0
        is_provable = nodes and self._solve(self.state.action_mask(), nodes)
        return [
            self._solved(found)
            if is_provable and (found := self._solve(mask, nodes))
            else self._simulate(self._FOR_A_MOVE, mask, seat)
            for mask in _each_move(self.state)
        ]

    def review_nodes(self) -> int:
        return self.scaled(self._nodes) if is_searchable(self.game, NO_CHANCE, ZERO_SUM) else 0

    def _solved(self, found: Analysis) -> Value:
        if isinstance(self.game, GridGame):
            return _verdict(found.value)
        return self._value(self.returns[self.state.player] + found.value, True, 1)

    def _review_spec(self) -> str:
        return f"mcts:simulations={self.scaled(self._simulations)}"

    def _choose(self, mask: Bytes) -> tuple[int, bool]:
        with self.pool.lend(self._review_spec(), self.game) as agent:
            found = cast(Searcher, agent).analyse(self.state, mask)
        return found.action, found.proven

    def _estimate(self, actions: Sequence[int]) -> list[Value]:
        spec, state = self._review_spec(), self.state
        return [self._simulate(spec, _only(state, each), state.player) for each in actions]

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
            return Value(total / (1 + abs(total)), signed(total), is_exact, unsquashed=total)
        if is_exact and total in (-1, 0, 1):
            return _verdict(total / max(plies, 1))
        return Value(total, signed(round(100 * total)), is_exact)


def _only(state: State, action: int) -> Bytes:
    """A mask that allows no other action."""
    mask: Bytes = (np.arange(state.game.action_count) == action).astype(np.int8)
    return mask


def _each_move(state: State) -> Iterator[Bytes]:
    return (_only(state, action) for action in state.legal_actions())


def _depth_of(spec: str) -> int:
    return int(str(parse_spec(spec)[1]["depth"]))


def _verdict(score: float) -> Value:
    """A proven result. A score is further from 0 the sooner the game ends."""
    text = "win" if score > 0 else "loss" if score < 0 else "draw"
    return Value(float(np.sign(score)), text, True, score)


def _squashed(value: float, agent: Agent) -> float:
    """Short of -1 and 1, which are for proofs."""
    search = cast(DepthFirstSearch, cast(Searcher, agent).policy)
    return min(max(math.tanh(value / search.evaluator.scale), -0.999999), 0.999999)


def make_analyser(playthrough: Playthrough, pool: AgentPool, effort: float = 1) -> Analyser:
    game = playthrough.game
    generic = SimulationAnalyser if is_searchable(game) else Analyser
    generic = SearchAnalyser if isinstance(game, BoardGame) else generic
    kind: type[Analyser] = load_object(profile_of(game).page.analyser or generic)
    analyser = kind(playthrough, pool)
    analyser.effort = check_number("effort", effort, 0.001, 1000)
    return analyser


def signed(value: float) -> str:
    rounded = round(value, 1 if abs(value) < 10 else 0)
    return f"{rounded:+g}" if rounded else "0"
