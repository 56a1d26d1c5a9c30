"""`NetworkAgent`: a network of the user's, in a compiled search over many games at once."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.alphazero.forests import forest_class
from plyground.agents.alphazero.targets import Found, blank_found, conclude
from plyground.agents.alphazero.tree import (
    ALL_SOUND,
    LARGEST_VALUE,
    NODE,
    TREE,
    Forest,
    Settings,
)
from plyground.agents.compiled_agent import as_rows, as_seeds
from plyground.agents.search.searchable import check_searchable
from plyground.agents.search.simulator import GridSimulator, make_simulator, payoffs_of
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.board_game import GridGame
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError, check_choice, check_integer, check_number
from plyground.support.tensors import library_of, to_array
from plyground.support.threads import check_stop, lock_of

Network = Callable[[Any, Any], Any]
Seeds = Sequence[int] | Array | None

MOST_SIMULATIONS = 10_000_000
MOST_BYTES = 4 << 30
# `act_batch` takes so many games at a time that their trees fill about this much.
_BYTES_AT_A_TIME = 128 << 20
_PYTHON_STATE_BYTES = 1000
_MOST_FOR_GUMBEL = 64
_SIMULATIONS_A_LEAF, _MOST_LEAVES = 16, 16
# With more actions, trying each for a win at once costs more than the calls that it spares.
_MOST_TO_LOOK_AHEAD = 16
_MARGINS_A_BOARD = 3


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
        score_weight: The share of a win's value that depends on its margin.

    Attributes:
        reward_scale: Rewards are divided by this, to make values of them.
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
        seed: int | None = None,
    ) -> None:
        super().__init__(game := make_game(game), seed)
        check_searchable(game, "NetworkAgent")
        if not callable(network) or isinstance(network, type):
            raise PlygroundError(f"a network is a torch module or a function, not {network!r}")
        check_choice("root", root, (None, "gumbel", "puct"))
        self.network = network
        self.temperature = check_number("temperature", temperature, 0, 1000)
        self.leaves = None if leaves is None else check_integer("leaves", leaves, 1, 4096)
        self.needs_states = not isinstance(game, GridGame)
        self.network_seconds = 0.0
        simulations = check_integer("simulations", simulations, 0, MOST_SIMULATIONS)
        payoffs = payoffs_of(game)
        self.reward_scale = payoffs.largest
        decisive = payoffs.at_end and not game.chance
        # Values that follow the margin lie closer together, so their differences count more.
        closeness = 1 + check_number("score_weight", score_weight, 0, 1)
        self._settings = Settings(
            simulations=simulations,
            gumbel=root == "gumbel" if root else simulations <= _MOST_FOR_GUMBEL,
            candidates=check_integer("candidates", candidates, 2, 1 << 20),
            value_weight=check_number("value_weight", value_weight, 0, 1e6),
            exploration=check_number("exploration", exploration, 0, 1e6) / closeness,
            score_weight=score_weight,
            score_scale=math.prod(game.observation_shape[:2]) / _MARGINS_A_BOARD,
            reward_scale=payoffs.largest,
            pays_at_end=payoffs.at_end,
            decisive=decisive,
            looks_ahead=decisive and game.compiled and game.action_count <= _MOST_TO_LOOK_AHEAD,
        )
        self._forest: Forest | None = None
        self.check_memory(1)

    @property
    def simulations(self) -> int:
        return self._settings.simulations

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
        size = max(_BYTES_AT_A_TIME // self._bytes_a_game(leaves), 1)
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
        with _calling(self.network) as call:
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
        logits, values = _read_answer(answer, count, self.game.action_count)
        self.network_seconds += time.perf_counter() - started
        row = forest.advance(forest.leaves[:count].copy(), logits, values)
        if row == ALL_SOUND:
            return
        if abs(values[row]) <= LARGEST_VALUE:
            worst = logits[row].max()
            raise PlygroundError(f"the network gave a legal action a logit of {_spell(worst)}")
        raise PlygroundError(
            f"the network gave a value of {_spell(values[row])}; values must be in [-1, 1]"
        )

    @property
    def _capacity(self) -> int:
        """With chance, a simulation can add a move and also its outcome."""
        return 1 + self.simulations * (2 if self.game.chance else 1)

    def _bytes_a_game(self, leaves: int) -> int:
        game = self.game
        state = 8 * game.state_size if game.compiled else _PYTHON_STATE_BYTES
        row = 8 * (math.prod(game.observation_shape) + game.action_count)
        return self._capacity * (NODE.itemsize + 8 * game.action_count + state) + (leaves + 3) * row

    def check_memory(self, games: int, leaves: int = 1) -> None:
        if (size := games * self._bytes_a_game(leaves)) > MOST_BYTES:
            raise PlygroundError(
                f"a search of {games:,} game(s) at {self.simulations:,} simulations needs "
                f"{size / 2**30:,.1f} GB of memory, and the limit is {MOST_BYTES >> 30} GB: "
                "use fewer games or simulations"
            )

    def _forest_for(self, games: int, leaves: int) -> Forest:
        forest, game = self._forest, self.game
        if forest and len(forest.trees) >= games and len(forest.leaves) >= games * leaves:
            return forest
        self.check_memory(games, leaves)
        # The old one goes first, so that the two are never in memory together.
        self._forest = forest = None
        nodes, rows, actions = games * self._capacity, games * leaves, game.action_count
        self._forest = forest_class(game)(
            simulator=make_simulator(game, nodes + 1),
            settings=self._settings,
            capacity=self._capacity,
            nodes=aligned_array((nodes * NODE.itemsize,), np.uint8).view(NODE),
            moves=np.empty((nodes, actions), np.int32),
            priors=np.empty((nodes, actions), np.float32),
            trees=np.zeros(games, TREE),
            streams=np.zeros((games, 1), np.int64),
            allowed=np.zeros((games, actions), np.int8),
            log_priors=np.zeros((games, actions), np.float32),
            noise=np.zeros((games, actions), np.float32),
            leaves=np.zeros(rows, np.int64),
            observations=np.zeros(
                (rows, math.prod(game.observation_shape)), game.observation_dtype
            ),
            masks=np.zeros((rows, actions), np.int8),
        )
        return self._forest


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


@contextlib.contextmanager
def _calling(network: Network) -> Iterator[Network]:
    """The network as a function of arrays, of which it gets copies that it may keep or change."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(network, torch.nn.Module):
        yield lambda observations, masks: network(observations.copy(), masks.copy())
        return
    module: Any = network
    tensors = (each for kind in (module.parameters, module.buffers) for each in kind())
    like = next((each for each in tensors if each.is_floating_point()), torch.zeros(()))
    is_plain = like.is_cpu and like.dtype == torch.float32

    def call(observations: Array, masks: Array) -> Any:
        allowed = torch.from_numpy(masks.astype(np.bool_))
        # The usual case takes as few of torch's operations as it can: each costs microseconds.
        if is_plain:
            return module(torch.from_numpy(observations.astype(np.float32)), allowed)
        boards = torch.tensor(observations, device=like.device).to(like.dtype)
        return module(boards, allowed.to(like.device))

    # Batch norm in training mode would mix the games, and learn from the search.
    training = [each for each in module.modules() if each.training]
    module.eval()
    try:
        with torch.no_grad():
            yield call
    finally:
        for each in training:
            each.training = True


def _read_answer(answer: Any, count: int, actions: int) -> tuple[Array, Array]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        given = f"{len(answer)} things" if isinstance(answer, tuple) else type(answer).__name__
        raise PlygroundError(f"the network must return (logits, values), not {given}")
    logits, values = _read_output("logits", answer[0]), _read_output("values", answer[1])
    if logits.shape != (count, actions):
        raise PlygroundError(
            f"the network's logits must have shape {(count, actions)}, not {logits.shape}"
        )
    # `squeeze()` leaves a single value with no axis at all.
    if values.size != count or values.shape not in ((count,), (count, 1), ()):
        raise PlygroundError(f"the network's values must have shape {(count,)}, not {values.shape}")
    return np.array(logits, np.float32, order="C"), np.array(values, np.float32).reshape(count)


def _read_output(name: str, output: Any) -> Array:
    torch = library_of(output)
    if torch is np:
        return to_array(f"the network's {name}", output)
    array: Array = (output if output.dtype is torch.float32 else output.float()).numpy(force=True)
    return array


def _spell(number: float) -> str:
    return "NaN" if math.isnan(number) else f"{number:g}"
