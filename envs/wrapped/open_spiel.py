"""`openspiel:name=NAME`: one of OpenSpiel's games."""

import bisect
import difflib
import functools
import importlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.python_calls import CheckedCalls, Turn
from plyground.envs.python_game import PythonGame
from plyground.envs.rules import RUNNING, TERMINATED
from plyground.envs.state import State
from plyground.envs.wrapped.wrapped_game import SIT_OUT, WrappedGame
from plyground.support.errors import PlygroundError
from plyground.support.spec import UnknownOptionError, convert_text

_MOST_OPENING_PLIES, _MOST_CHOICES_SHOWN = 4, 100
_NO_DRAWS: Any = None


class _History:
    """One of OpenSpiel's states, which nothing changes any more. Its actions identify it."""

    __slots__ = ("state",)

    def __init__(self, state: Any, rng: np.random.Generator) -> None:
        while state.is_chance_node():
            outcomes, shares = zip(*state.chance_outcomes(), strict=True)
            drawn = bisect.bisect([*itertools.accumulate(shares)], rng.random())
            state.apply_action(outcomes[min(drawn, len(outcomes) - 1)])
        self.state = state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _History) and self.state.history() == other.state.history()

    def __hash__(self) -> int:
        return hash(tuple(self.state.history()))

    def __str__(self) -> str:
        return str(self.state).rstrip()


class _LateTurn:
    """A `Turn` that lists its actions on demand: a search never asks most of its states."""

    __slots__ = ("_game", "_history", "_listed", "status")

    def __init__(self, game: PythonGame, history: _History) -> None:
        self._game, self._history = game, history
        self._listed: Turn | None = None
        self.status = TERMINATED if history.state.is_terminal() else RUNNING

    @property
    def legal(self) -> tuple[int, ...]:
        return (self._listed or self._list()).legal

    @property
    def mask(self) -> bytes:
        return (self._listed or self._list()).mask

    def _list(self) -> Turn:
        turn: Turn = self._game.calls.turns[tuple(self._history.state.legal_actions())]
        if turn.status != self.status:
            raise PlygroundError(f"{self._game.spec} has no legal action in an unfinished game")
        self._listed = turn
        return turn


class _LateCalls(CheckedCalls):
    def _questions(self) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
        return lambda history: history, self._game.player

    def _turn(self, listed: Any) -> Any:
        return _LateTurn(self._game, listed)

    def _check_immutable(self, method: str, value: object) -> None:
        """A `_History` is, and its hash grows with the game."""


class OpenSpielGame(WrappedGame):
    """Further options are the game's own parameters. Chance nodes are drawn as they come."""

    name, version = "openspiel", 1
    profile = "plyground.agents.open_spiel:profile"

    def __init__(self, *, name: str, **parameters: object) -> None:
        pyspiel = _import_pyspiel(f"{name} {parameters}")
        try:
            name, parameters = _split(pyspiel, str(name), parameters)
            self._spiel, parameters = _load(pyspiel, name, parameters)
            self._read_traits(pyspiel, name)
            # Some games check their parameters only now.
            self._spiel.new_initial_state()
        except PlygroundError:
            raise
        except (RuntimeError, ValueError, IndexError) as error:
            cause = " ".join(str(error).split())
            raise PlygroundError(f"OpenSpiel cannot load {name}: {cause}") from None
        self._arguments = {"name": name, **parameters}

    def _read_traits(self, pyspiel: Any, name: str) -> None:
        spiel, kind, types = self._spiel, self._spiel.get_type(), pyspiel.GameType
        if kind.dynamics == types.Dynamics.MEAN_FIELD:
            raise PlygroundError(f"OpenSpiel's {name} is a mean-field game, which has no seats")
        self.simultaneous = kind.dynamics == types.Dynamics.SIMULTANEOUS
        if kind.chance_mode == types.ChanceMode.SAMPLED_STOCHASTIC:
            raise PlygroundError(f"OpenSpiel's {name} draws its own chance, which no seed repeats")
        if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
            raise PlygroundError(f"OpenSpiel's {name} offers no tensor to observe")
        self.players, self.action_count = spiel.num_players(), spiel.num_distinct_actions()
        self.chance = kind.chance_mode != types.ChanceMode.DETERMINISTIC
        self.zero_sum = kind.utility == types.Utility.ZERO_SUM and self.players > 1
        self.perfect_information = kind.information == types.Information.PERFECT_INFORMATION
        self.pays_at_end = kind.reward_model == types.RewardModel.TERMINAL
        self.max_return = max(-spiel.min_utility(), spiel.max_utility()) or self.max_return
        self.return_range = spiel.min_utility(), spiel.max_utility()
        self._hides = kind.information == types.Information.IMPERFECT_INFORMATION
        self._tensor, self._marks = self._choose_view(kind)
        first, *others = self._tensor_shape = getattr(spiel, f"{self._tensor}_shape")()
        self.observation_shape = (first + self._marks, *others)
        self.endless_after = max(self.endless_after, 2 * spiel.max_game_length())
        if self.players == 2 and not (self.chance or self.simultaneous):
            self.opening_plies = min(spiel.max_game_length() // 8, _MOST_OPENING_PLIES)

    def _choose_view(self, kind: Any) -> tuple[str, int]:
        """The tensor, and how many seats get a mark after it that says whether they are to move.

        Where all move at once, the mark is the observer's own.
        """
        if self._hides and kind.provides_information_state_tensor:
            return "information_state_tensor", 0
        return _plainest_tensor(kind), self.players - 1

    @functools.cached_property
    def calls(self) -> CheckedCalls:
        checked = super().calls
        return checked if self.simultaneous else _LateCalls(self)

    def twin(self) -> "OpenSpielGame | None":
        options: Any = self.options
        return UnmarkedOpenSpielGame(**options)

    def twins_view(self, observations: Array) -> Array | None:
        is_held = self._tensor == _plainest_tensor(self._spiel.get_type())
        return observations[:, : self._tensor_shape[0]] if is_held else None

    def start(self, rng: np.random.Generator) -> _History:
        return _History(self._spiel.new_initial_state(), rng)

    def adopt(self, state: Any) -> State:
        """One of OpenSpiel's own states in which a single player is to move, as a `State`."""
        legal, mask = tuple(state.legal_actions()), bytes(state.legal_actions_mask())
        value, turn = _History(state, _NO_DRAWS), Turn(legal, mask, RUNNING)
        return self.state_of(value, turn, state.current_player())

    def player(self, state: _History) -> int:
        return int(state.state.current_player())

    def legal_actions(self, state: _History, player: int | None = None) -> Sequence[int]:
        legal: list[int]
        if player is None or state.state.is_terminal():
            legal = state.state.legal_actions()
        else:
            legal = state.state.legal_actions(player) or [SIT_OUT]
        return legal

    def play(self, state: _History, action: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        if not self.simultaneous:
            following = state.state.child(action)
        elif state.state.is_simultaneous_node():
            (following := state.state.clone()).apply_actions(list(action))
        else:
            following = state.state.child(action[state.state.current_player()])
        child = _History(following, rng)
        if self.pays_at_end:
            return child, self._returns(child)
        before, after = self._returns(state), self._returns(child)
        return child, [new - old for old, new in zip(before, after, strict=True)]

    def _returns(self, state: _History) -> Sequence[float]:
        is_unpaid = self.pays_at_end and not state.state.is_terminal()
        return [0.0] * self.players if is_unpaid else state.state.returns()

    def observe(self, state: _History, player: int) -> Any:
        observation, rows = np.zeros(self.observation_shape, np.float32), self._tensor_shape[0]
        tensor = getattr(state.state, self._tensor)(player)
        observation.ravel()[: len(tensor)] = tensor
        mover = player if self.simultaneous else state.state.current_player()
        if 1 <= mover <= self._marks:
            observation[rows + mover - 1] = 1
        return observation

    def forfeit_rewards(self, words: Any, offender: int) -> Sequence[float]:
        earned = self._returns(words)[offender]
        return self._pay_forfeit(offender, self._spiel.min_utility(), earned)

    def usual_moves(self) -> int:
        sharing = 1 if self.simultaneous else self.players
        return int(max(self._spiel.max_game_length() // sharing, 1))

    def format_view(self, state: State, seat: int) -> str:
        kind, seen = self._spiel.get_type(), state.value.state
        if not self.perfect_information and kind.provides_observation_string:
            return str(seen.observation_string(seat)).rstrip()
        return super().format_view(state, seat)

    def format_choices(self, state: State) -> str:
        theirs = state.value.state

        def listed(seat: int) -> str:
            shown = theirs.legal_actions(seat)[:_MOST_CHOICES_SHOWN]
            return ", ".join(
                f"{action}: {theirs.action_to_string(seat, action)}" for action in shown
            )

        if not self.simultaneous:
            return listed(state.player)
        # One seat's choices may give away its hand to another.
        seats = () if self._hides else range(self.players)
        return "\n".join(f"seat {seat}: {listed(seat)}" for seat in seats)


class UnmarkedOpenSpielGame(OpenSpielGame):
    """`openspiel-v0`, which stored policies and records name: it shows the plain tensor alone."""

    version = 0

    def _choose_view(self, kind: Any) -> tuple[str, int]:
        return _plainest_tensor(kind), 0

    def twin(self) -> None:
        return None


def _plainest_tensor(kind: Any) -> str:
    return "observation_tensor" if kind.provides_observation_tensor else "information_state_tensor"


def _import_pyspiel(spec: str) -> Any:
    try:
        import pyspiel

        # Its games in Python are registered only by this import.
        if "python_" in spec:
            importlib.import_module("open_spiel.python.games")
    except ImportError:
        raise PlygroundError("openspiel: needs OpenSpiel: pip install open_spiel") from None
    return pyspiel


def _split(pyspiel: Any, text: str, given: dict[str, object]) -> tuple[str, dict[str, object]]:
    """The name and all the parameters, where `text` may be such as `misere(game=nim())`."""
    if "(" not in text:
        return text, given
    written = pyspiel.game_parameters_from_string(text)
    return written.pop("name"), written | given


def _load(pyspiel: Any, name: str, given: dict[str, object]) -> tuple[Any, dict[str, object]]:
    """The game, and its parameters, if possible without those that are at their defaults."""
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        close = ", ".join(difflib.get_close_matches(name, kinds)) or "none"
        raise PlygroundError(f"OpenSpiel has no game {name!r}; close names: {close}")
    defaults, parameters = kinds[name].parameter_specification, {}
    for key, value in sorted(given.items()):
        if key not in defaults:
            raise UnknownOptionError(name, key, list(defaults))
        kind, parameters[key] = type(defaults[key]), value
        # A parameter that is a dict is a nested game.
        if isinstance(value, str) and kind is dict:
            parameters[key] = pyspiel.game_parameters_from_string(str(value))
        elif isinstance(value, str):
            parameters[key] = convert_text(key, str(value), kind)
    game = pyspiel.load_game(name, parameters)
    fewer = {key: value for key, value in parameters.items() if value != defaults[key]}
    # A default may follow another parameter, as Hex's rows follow its board_size.
    if (
        fewer == parameters
        or pyspiel.load_game(name, fewer).get_parameters() == game.get_parameters()
    ):
        parameters = fewer
    return game, {
        key: pyspiel.game_parameters_to_string(value) if isinstance(value, dict) else value
        for key, value in parameters.items()
    }
