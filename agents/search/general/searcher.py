"""What the general searches share: their agent, their fields, and how they judge a leaf."""

import copy
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.evaluators.rollout import MOST_SAMPLES
from plyground.agents.profile import Factory, find_factory, profile_of
from plyground.agents.search.budget import Budget
from plyground.agents.search.result import Analysis, SearchResult, make_result
from plyground.agents.search.simulator import Simulator, make_simulator, payoffs_of
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import GridGame
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.callback import call_python
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, new_stream, random_below
from plyground.envs.game import Game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.spec import build, load_user_object

# A guess must never look like a proven win.
_LARGEST_GUESS = BoardRules.win_bonus - 1


class Guess(NamedTuple):
    """How a leaf is judged: by `function(state, seat)`, by random playouts, or else as even.

    Attributes:
        scale: About the function's value for a clear lead.
    """

    function: Callable[[State, int], float] | None = None
    samples: int = 0
    scale: float = 1.0


def make_neutral(game: Game) -> Guess:
    """Calls every unfinished position even."""
    return Guess()


def make_rollout(game: Game, *, samples: int = 16) -> Guess:
    """The mean of random playouts."""
    return Guess(samples=check_integer("samples", samples, 1, MOST_SAMPLES))


def _make_custom(reference: str, game: Game, *, scale: float = 1.0) -> Guess:
    if not callable(function := load_user_object(reference)):
        raise PlygroundError(f"{reference} must be a function of (state, player)")
    return Guess(function, scale=check_number("scale", scale, 1e-6, _LARGEST_GUESS))


def guesses_for(game: Game) -> dict[str, Factory]:
    """A profile's factory gives a function of (state, seat)."""
    return {"none": make_neutral, "rollout": make_rollout, **profile_of(game).evaluators}


def make_guess(name: str | None, game: Game, options: Mapping[str, object]) -> Guess:
    name = name or profile_of(game).default_evaluator
    if "." in name:
        factory: Callable[..., Any] = partial(_make_custom, name)
    else:
        factory = find_factory("evaluator", name.lower(), game, guesses_for)
    made = build(f"eval={name}", factory, options, game)
    return made if isinstance(made, Guess) else Guess(made)


class GeneralSearch(Compiled):
    """The root is in slot 0. A subclass defines `search`.

    Attributes:
        pays_at_end: Whether the sign of the last reward says who won.
        function: The address of the function that judges a leaf, or 0.
        seat: Whose move the search is for.
    """

    simulator: Simulator
    budget: Budget
    result: SearchResult
    stream: Words
    pays_at_end: bool
    samples: int
    function: int
    seat: int = 0

    @kernel
    def search(self, allowed: Words) -> None:
        """Improve `result`, among the `allowed` actions, which are in random order."""
        raise NotImplementedError

    @kernel
    def think(self, allowed: Words, seed: int) -> None:
        self.budget.begin()
        self.stream[0], self.seat = combine(seed, len(allowed)), self.simulator.mover(0)
        self.shuffle(allowed)
        # A legal move is ready before any budget is spent.
        self.result.choose(allowed[0], 0.0)
        self.result.depth = 0
        self.search(allowed)

    @kernel(inline=True)
    def shuffle(self, actions: Words) -> None:
        for index in range(1, len(actions)):
            other = random_below(self.stream, index + 1)
            actions[index], actions[other] = actions[other], actions[index]

    @kernel
    def guess(self, slot: int) -> float:
        """Seat 0's lead to come in an unfinished game. It overwrites the next slot."""
        if self.function:
            return call_python(self.function, (slot, self.seat)) * (1 - 2 * self.seat)
        total = 0.0
        for _ in range(self.samples):
            lead = self.simulator.playout(slot, slot + 1, self.stream)
            total += np.sign(lead) if self.pays_at_end else lead
        return total / max(self.samples, 1)


def _judge(function: Callable[..., Any], simulator: Simulator, slot: int, seat: int) -> float:
    value = function(simulator.state(slot), seat)
    if not isinstance(value, Real | np.bool_) or math.isnan(value):
        name = getattr(function, "__name__", function)
        raise PlygroundError(f"the evaluator {name} must return a number, not {value!r}")
    return min(max(float(value), -_LARGEST_GUESS), _LARGEST_GUESS)


def build_search(
    kind: type[GeneralSearch], game: Game, budget: Budget, guess: Guess, slots: int, **fields: Any
) -> GeneralSearch:
    simulator = make_simulator(game, slots)
    judge = guess.function and partial(_judge, guess.function, simulator)
    search = kind(
        simulator=simulator,
        budget=copy.deepcopy(budget),
        result=make_result(),
        stream=new_stream(0),
        pays_at_end=payoffs_of(game).at_end,
        samples=guess.samples,
        function=id(judge) if judge else 0,
        **fields,
    )
    # The kernel holds only its address.
    vars(search)["judge"] = judge
    return search


class GeneralSearcher(Agent):
    """An agent that searches from the true state. Each thread gets a search of its own."""

    stateless: ClassVar[bool] = True
    pays_by_row: ClassVar[bool] = True
    needs_states = True

    def __init__(self, game: Game, make_search: Callable[[], GeneralSearch]) -> None:
        super().__init__(game)
        self._make_search, self._local = make_search, threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields, _local=threading.local())

    @property
    def search(self) -> GeneralSearch:
        if not hasattr(self._local, "search"):
            self._local.search = self._make_search()
        search: GeneralSearch = self._local.search
        return search

    @property
    def budget(self) -> Budget:
        return self.search.budget

    def prepare(self) -> None:
        search = self.search
        limit, search.budget.max_nodes = search.budget.max_nodes, 1
        try:
            self.analyse(self.game.initial_state(0))
        finally:
            search.budget.max_nodes = limit

    def act(self, observation: Array | State, action_mask: Array | None = None) -> int:
        return self.analyse(observation, action_mask).action

    def act_on_states(self, states: Sequence[State], seeds: Words) -> tuple[Words, Words]:
        pairs = zip(states, seeds.tolist(), strict=True)
        found = [self._think(state, state.legal_actions(), seed) for state, seed in pairs]
        actions = np.array([each.action for each in found], np.int64)
        return actions, np.array([each.nodes for each in found], np.int64)

    def analyse(self, observation: Array | State, action_mask: Array | None = None) -> Analysis:
        """Search from a `State`, or on a grid from an observation, among the allowed moves."""
        game = self.game
        if isinstance(observation, State):
            state = check_state(game, observation)
        elif isinstance(game, GridGame):
            state = game.state_from_observation(observation)
        else:
            raise PlygroundError(
                f"{self.name} cannot search {game.name} from an observation: "
                "give it a State, such as env.game_state()"
            )
        mask = np.ones(game.action_count) if action_mask is None else np.asarray(action_mask)
        if mask.shape != (game.action_count,):
            raise PlygroundError(f"an action mask must have shape {(game.action_count,)}")
        return self._think(state, [each for each in state.legal_actions() if mask[each]], self.seed)

    def _think(self, state: State, allowed: list[int], seed: int) -> Analysis:
        if not allowed:
            cause = "the game is over" if state.is_over else "the mask allows no legal action"
            raise PlygroundError(f"{self.name} cannot move: {cause}")
        search = self.search
        search.simulator.forget()
        search.simulator.load(0, state)
        search.think(np.array(allowed, np.int64), seed)
        return search.result.analysis(search.budget.nodes)
