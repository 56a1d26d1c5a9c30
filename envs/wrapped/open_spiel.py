"""`openspiel:name=NAME`: one of OpenSpiel's games of turns."""

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np

from plyground.envs.python_game import PythonGame
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.spec import UnknownOptionError, convert_text

_MOST_OPENING_PLIES, _MOST_CHOICES_SHOWN = 4, 100


class _History:
    """One of OpenSpiel's states, which nothing changes any more. Its actions identify it."""

    __slots__ = ("state",)

    def __init__(self, state: Any, rng: np.random.Generator) -> None:
        while state.is_chance_node():
            outcomes, shares = zip(*state.chance_outcomes(), strict=True)
            drawn = int(np.cumsum(shares).searchsorted(rng.random(), "right"))
            state.apply_action(outcomes[min(drawn, len(outcomes) - 1)])
        self.state = state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _History) and self.state.history() == other.state.history()

    def __hash__(self) -> int:
        return hash(tuple(self.state.history()))

    def __str__(self) -> str:
        return str(self.state).rstrip()


class OpenSpielGame(PythonGame):
    """Further options are the game's own parameters. Chance nodes are drawn as they come."""

    name = "openspiel"

    def __init__(self, *, name: str, **parameters: object) -> None:
        pyspiel = _import_pyspiel()
        try:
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
        self._observes = kind.provides_observation_tensor
        if kind.dynamics != types.Dynamics.SEQUENTIAL:
            raise PlygroundError(f"the players of OpenSpiel's {name} do not take turns")
        if kind.chance_mode == types.ChanceMode.SAMPLED_STOCHASTIC:
            raise PlygroundError(f"OpenSpiel's {name} draws its own chance, which no seed repeats")
        if not (self._observes or kind.provides_information_state_tensor):
            raise PlygroundError(f"OpenSpiel's {name} offers no tensor to observe")
        self.players, self.action_count = spiel.num_players(), spiel.num_distinct_actions()
        self.chance = kind.chance_mode != types.ChanceMode.DETERMINISTIC
        self.zero_sum = kind.utility == types.Utility.ZERO_SUM and self.players > 1
        self.perfect_information = kind.information == types.Information.PERFECT_INFORMATION
        self.observation_shape = tuple(
            spiel.observation_tensor_shape()
            if self._observes
            else spiel.information_state_tensor_shape()
        )
        self.endless_after = max(self.endless_after, 2 * spiel.max_game_length())
        if self.players == 2 and not self.chance:
            self.opening_plies = min(spiel.max_game_length() // 8, _MOST_OPENING_PLIES)

    def start(self, rng: np.random.Generator) -> _History:
        return _History(self._spiel.new_initial_state(), rng)

    def player(self, state: _History) -> int:
        return int(state.state.current_player())

    def legal_actions(self, state: _History) -> Sequence[int]:
        legal: list[int] = state.state.legal_actions()
        return legal

    def play(self, state: _History, action: int, rng: np.random.Generator) -> tuple[Any, Any]:
        child = _History(state.state.child(action), rng)
        return child, list(map(float.__sub__, child.state.returns(), state.state.returns()))

    def observe(self, state: _History, player: int) -> Any:
        seen = state.state
        read = seen.observation_tensor if self._observes else seen.information_state_tensor
        return np.array(read(player), np.float32).reshape(self.observation_shape)

    def forfeit_rewards(self, words: Any, offender: int) -> Sequence[float]:
        """The offender ends with the game's lowest return."""
        lost = self._spiel.min_utility() - (0 if self.zero_sum else words.state.returns()[offender])
        others = -lost / (self.players - 1) if self.zero_sum else 0.0
        return [lost if seat == offender else others for seat in range(self.players)]

    def usual_moves(self) -> int:
        return int(max(self._spiel.max_game_length() // self.players, 1))

    def format_view(self, state: State, seat: int) -> str:
        kind, seen = self._spiel.get_type(), state.value.state
        if not (self.perfect_information or state.is_over) and kind.provides_observation_string:
            return str(seen.observation_string(seat)).rstrip()
        return super().format_view(state, seat)

    def format_choices(self, state: State) -> str:
        named = state.value.state.action_to_string
        shown = state.legal_actions()[:_MOST_CHOICES_SHOWN]
        return ", ".join(f"{action}: {named(action)}" for action in shown)


def _import_pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise PlygroundError("openspiel: needs OpenSpiel: pip install open_spiel") from None
    return pyspiel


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
        kind = type(defaults[key])
        parameters[key] = convert_text(key, str(value), kind) if isinstance(value, str) else value
    game = pyspiel.load_game(name, parameters)
    fewer = {key: value for key, value in parameters.items() if value != defaults[key]}
    # A default may follow another parameter, as Hex's rows follow its board_size.
    if (
        fewer == parameters
        or pyspiel.load_game(name, fewer).get_parameters() == game.get_parameters()
    ):
        return game, fewer
    return game, parameters
