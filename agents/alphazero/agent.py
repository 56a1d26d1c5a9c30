"""`NetworkAgent`: a network of the user's, in a compiled search over many games at once."""

import functools
import math
import random
import time
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.alphazero.forests import bytes_a_game, make_forest
from plyground.agents.alphazero.network_calls import Network, calling, read_answer, unsound
from plyground.agents.alphazero.targets import Found, blank_found, conclude
from plyground.agents.alphazero.tree import ALL_SOUND, Forest, Settings
from plyground.agents.compiled_agent import as_rows, as_seeds
from plyground.agents.spaces.simulator import GridSimulator
from plyground.agents.spaces.traits import check_searchable
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import GridGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError, check_choice, check_integer, check_number
from plyground.support.tensors import to_array
from plyground.support.threads import check_stop, lock_of

Seeds = Sequence[int] | Array | None

MOST_SIMULATIONS = 10_000_000
MOST_BYTES = 4 << 30
# `act_batch` takes so many games at a time that their trees fill about this much.
_BYTES_AT_A_TIME = 128 << 20
_MOST_FOR_GUMBEL = 64
_SIMULATIONS_A_LEAF, _MOST_LEAVES = 16, 16
# With more actions, trying each for a win at once costs more than the calls that it spares.
_MOST_TO_LOOK_AHEAD = 16
_MARGINS_A_BOARD = 3
_SAMPLED_GAMES = 32
_ANY_WIN = 1e-30


class NetworkAgent(Agent):
    """AlphaZero's search. docs/alphazero.md explains the options.

    Args:
        network: `(observations, action_masks) -> (logits, values for the mover in [-1, 1])`. A
            torch module gets tensors on its device, and a function gets arrays.
        simulations: For each move. 0 plays the network's own first choice.
        root: `"gumbel"` or `"puct"`. By default Gumbel for up to 64 simulations.
        temperature: Above 0, the move is drawn from the policy to the power of 1 over this.
        leaves: How many positions of one game may wait for the same call of the network. By
            default several where `act` or `search` gets a single game, and otherwise 1.
        exploration: PUCT's constant.
        candidates: How many moves a Gumbel root tries.
        value_weight: How much a move's value counts at a Gumbel root, beside its logit.
        score_weight: The share of a win's value that depends on its margin, on a grid.
        reward_scale: The return that the network's value of 1 stands for. By default the largest
            in 32 random games.

    Attributes:
        network_seconds: The time spent in the network so far.
    """

    stateless: ClassVar[bool] = True

    def __init__(
        self,
        network: Network,
        game: str | Game,
        simulations: int = 200,
        *,
        root: str | None = None,
        temperature: float = 0.0,
        leaves: int | None = None,
        exploration: float = 1.5,
        candidates: int = 16,
        value_weight: float = 10.0,
        score_weight: float = 0.0,
        reward_scale: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(game := make_game(game), seed)
        check_searchable(game, "NetworkAgent")
        if not game.zero_sum:
            raise PlygroundError(
                f"a network's one value cannot serve both players of {game.spec}: if what one "
                "gains the other always loses, declare zero_sum in the game's class or spec"
            )
        if not callable(network) or isinstance(network, type):
            raise PlygroundError(f"a network is a torch module or a function, not {network!r}")
        check_choice("root", root, (None, "gumbel", "puct"))
        self.network = network
        self.temperature = check_number("temperature", temperature, 0, 1000)
        self.leaves = None if leaves is None else check_integer("leaves", leaves, 1, 4096)
        self.needs_states = not isinstance(game, GridGame)
        self.network_seconds = 0.0
        simulations = check_integer("simulations", simulations, 0, MOST_SIMULATIONS)
        if reward_scale is None:
            reward_scale = _sample_reward_scale(game)
        reward_scale = check_number("reward_scale", reward_scale, 0, above=True)
        check_number("score_weight", score_weight, 0, 1)
        # What a position is worth is then a whole return, so `max_return` bounds it.
        is_bounded = game.pays_at_end and not game.chance and game.max_return < math.inf
        # Rounded as the tree's values are.
        win = float(np.float32(game.max_return / reward_scale)) if is_bounded else math.inf
        if not (isinstance(game, GridGame) and game.pays_at_end and game.max_return == 1):
            score_weight = 0.0
        elif score_weight and is_bounded:
            # Every win pays the same, whatever its margin makes of its value.
            win = _ANY_WIN
        # Values that follow the margin lie closer together, so their differences count more.
        closeness = 1 + score_weight
        self._settings = Settings(
            simulations=simulations,
            gumbel=root == "gumbel" if root else simulations <= _MOST_FOR_GUMBEL,
            candidates=check_integer("candidates", candidates, 2, 1 << 20),
            value_weight=check_number("value_weight", value_weight, 0, 1e6),
            exploration=check_number("exploration", exploration, 0, 1e6) / closeness,
            score_weight=score_weight,
            score_scale=math.prod(game.observation_shape[:2]) / _MARGINS_A_BOARD,
            reward_scale=reward_scale,
            win=win,
            looks_ahead=is_bounded and game.compiled and game.action_count <= _MOST_TO_LOOK_AHEAD,
        )
        self._forest: Forest | None = None
        self.check_memory(1)

    @property
    def simulations(self) -> int:
        return self._settings.simulations

    @property
    def reward_scale(self) -> float:
        return self._settings.reward_scale

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_forest": None}

    def search(
        self,
        observations: Any,
        action_masks: Any = None,
        seeds: Seeds = None,
        explore: bool = False,
    ) -> Found:
        """Search many games, with one call of the network for the leaves of all of them.

        Args:
            observations: A `make_batch`, a list of states, or the observations of a board game.
            action_masks: The moves to choose from. By default the legal ones.
            seeds: One a game. By default the agent's own stream runs on.
            explore: For self-play: add noise at the root, and draw the move.
        """
        roots = self._read_roots(observations)
        several = min(max(self.simulations // _SIMULATIONS_A_LEAF, 1), _MOST_LEAVES)
        leaves = self.leaves or (several if len(roots) == 1 else 1)
        masks, streams = self._read_rows(roots, action_masks, seeds)
        with lock_of(self):
            return self._search(roots, masks, streams, leaves, explore)

    def act(self, observation: Array | State, action_mask: Array | None = None) -> int:
        masks = None if action_mask is None else [action_mask]
        return int(self.search([observation], masks).actions[0])

    def act_batch(self, observations: Array, action_masks: Array, seeds: Seeds = None) -> Words:
        return self._act(observations, action_masks, seeds)[0]

    def act_on_states(self, states: Sequence[State], seeds: Words) -> tuple[Words, Words]:
        return self._act(states, None, seeds)

    def prepare(self) -> None:
        limit, self._settings.simulations = self.simulations, min(self.simulations, 1)
        try:
            start = self.game.initial_state(0)
            self.search([start], seeds=[0])
            if not self.needs_states:
                self.search([start.observation()], seeds=[0])
        finally:
            self._settings.simulations, self._forest = limit, None

    def _act(self, observations: Any, action_masks: Any, seeds: Seeds) -> tuple[Words, Words]:
        """The moves and their simulations. Neither depends on which games share a batch."""
        roots, leaves = self._read_roots(observations), self.leaves or 1
        masks, streams = self._read_rows(roots, action_masks, seeds)
        actions, simulations = np.zeros((2, len(roots)), np.int64)
        size = max(_BYTES_AT_A_TIME // bytes_a_game(self.game, self.simulations, leaves), 1)
        for rows in (slice(first, first + size) for first in range(0, len(roots), size)):
            with lock_of(self):
                found = self._search(roots[rows], masks[rows], streams[rows], leaves, False)
            actions[rows], simulations[rows] = found.actions, found.visits.sum(axis=1)
        return actions, simulations

    def _read_roots(self, given: Any) -> Any:
        """States, their words as `int64` rows, or flattened boards of `int8`."""
        game = self.game
        if hasattr(given, "game_state") and hasattr(given, "num_envs"):
            if given.game != game:
                raise PlygroundError(f"that is a batch of {given.game.spec}, not of {game.spec}")
            if game.compiled and hasattr(given, "state_words"):
                return given.state_words()
            return [given.game_state(row) for row in range(given.num_envs)]
        given = [given] if isinstance(given, State) else given
        if isinstance(given, Sequence) and any(isinstance(each, State) for each in given):
            return [check_state(game, each) for each in given]
        if self.needs_states:
            raise PlygroundError(
                f"{self.name} cannot search {game.name} from observations: give it a make_batch, "
                "or states such as env.game_state()"
            )
        boards = to_array("observations", given)
        return as_rows("observation", boards, game.observation_shape, np.int8)

    def _read_rows(self, roots: Any, action_masks: Any, seeds: Seeds) -> tuple[Array, Words]:
        count, actions = len(roots), self.game.action_count
        given = np.ones((count, actions), np.int8) if action_masks is None else action_masks
        masks = as_rows("action mask", to_array("action masks", given) != 0, (actions,), np.int8)
        streams = self.rng.integers(1 << 63, size=count) if seeds is None else as_seeds(seeds)
        if len(masks) != count or streams.shape != (count,):
            raise PlygroundError(f"{count} observations need as many action masks and seeds")
        return masks, streams

    def _search(self, roots: Any, masks: Array, seeds: Words, leaves: int, explore: bool) -> Found:
        games, settings = len(roots), self._settings
        found = blank_found(games, self.game.action_count)
        if games == 0:
            return found
        forest = self._forest_for(games, leaves)
        settings.leaves, settings.explore = leaves, bool(explore)
        settings.temperature = self.temperature or float(settings.explore)
        forest.allowed[:games], forest.streams[:games, 0] = masks, seeds
        self._plant(forest, roots)
        with calling(self.network) as call:
            while count := forest.waiting:
                check_stop()
                self._evaluate(forest, call, count)
        conclude(forest, found)
        return found

    def _plant(self, forest: Forest, roots: Any) -> None:
        simulator: Any = forest.simulator
        simulator.forget()
        refused, cause = ALL_SOUND, "the position is impossible"
        if isinstance(roots, list):
            for row, state in enumerate(roots):
                simulator.load(row * forest.capacity, state)
        elif roots.dtype == np.int64:
            simulator.states[:: forest.capacity][: len(roots)] = roots
        else:
            refused = _load_boards(simulator, forest.capacity, roots, forest.observations[0])
        if refused == ALL_SOUND:
            refused = forest.plant(len(roots))
            cause = "the game is over, or the mask allows no legal action"
        if refused != ALL_SOUND:
            where = f" in row {refused}" if len(roots) > 1 else ""
            raise PlygroundError(f"{self.name} cannot move{where}: {cause}")

    def _evaluate(self, forest: Forest, call: Network, count: int) -> None:
        observations = forest.observations[:count].reshape(count, *self.game.observation_shape)
        started = time.perf_counter()
        answer = call(observations, forest.masks[:count])
        logits, values = read_answer(answer, count, self.game.action_count)
        self.network_seconds += time.perf_counter() - started
        row = forest.advance(forest.leaves[:count].copy(), logits, values)
        if row != ALL_SOUND:
            raise unsound(logits[row], values[row])

    def check_memory(self, games: int, leaves: int = 1) -> None:
        if (size := games * bytes_a_game(self.game, self.simulations, leaves)) > MOST_BYTES:
            raise PlygroundError(
                f"a search of {games:,} game(s) at {self.simulations:,} simulations needs "
                f"{size / 2**30:,.1f} GB of memory, and the limit is {MOST_BYTES >> 30} GB: "
                "use fewer games or simulations"
            )

    def _forest_for(self, games: int, leaves: int) -> Forest:
        forest = self._forest
        if forest and len(forest.trees) >= games and len(forest.leaves) >= games * leaves:
            return forest
        self.check_memory(games, leaves)
        # The old one goes first, so that the two are never in memory together.
        self._forest = forest = None
        self._forest = make_forest(self.game, self._settings, games, leaves)
        return self._forest


@functools.lru_cache(maxsize=64)
def _sample_reward_scale(game: Game) -> float:
    """Stored networks have learnt their values in this unit, so these games must never change."""
    largest = 0.0
    for seed in range(_SAMPLED_GAMES):
        state, rng, stream = game.initial_state(seed), random.Random(seed), np.array([seed])
        paid: list[float] = []
        while not state.is_over and len(paid) < game.endless_after:
            state = state.step([rng.choice(state.legal_actions())], stream)
            paid.append(state.rewards[0])
        largest = max(largest, abs(sum(paid)))
        # Games as long as this take too long to play many of.
        if not state.is_over:
            break
    return largest or 1.0


@kernel
def _load_boards(simulator: GridSimulator, capacity: int, boards: Array, spare: Array) -> int:
    """Put each board in its root's slot. Returns the first that cannot arise."""
    for row, board in enumerate(boards):
        is_possible = simulator.rules.set_board(simulator.states[row * capacity], board, 0)
        simulator.observe(row * capacity, spare)
        for index in range(len(board)):
            is_possible &= spare[index] == board[index]
        if not is_possible:
            return row
    return ALL_SOUND
