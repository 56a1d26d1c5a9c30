"""The Python half of the game contract: traits, options, notation and the forward model."""

import functools
import inspect
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.drawing.shapes import Picture, text_picture
from plyground.envs.forward_model import ForwardModel, make_forward_model
from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.envs.rules import Rules
from plyground.envs.state import State
from plyground.envs.symmetry import follow_squares, permute, read_images, read_symmetry
from plyground.support.errors import PlygroundError, blame_game, check_integer, check_text
from plyground.support.spec import format_spec, option_parameters

_FLAGS = "chance", "simultaneous", "zero_sum", "perfect_information", "pays_at_end"
_MOST_STEPS = 2**62


class Game:
    """A game with its options chosen. It never changes, and any number of envs can share it.

    A subclass takes its options as keyword-only arguments, checks them, keeps each in an attribute
    of the same name, and sets the attributes declared here.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 0
    players: int
    chance: bool = False
    simultaneous: bool = False
    zero_sum: bool = False
    # Whether a player knows the whole state. Without it, searches refuse the game, and a person
    # sees only their own view.
    perfect_information: bool = False
    # Whether only the last move pays.
    pays_at_end: bool = False
    # No return is larger in size, so a search may stop once it has this much.
    max_return: float = math.inf
    # The least and the most that a game pays a player, where that says more than `max_return`.
    return_range: tuple[float, float] = (-math.inf, math.inf)
    # Whether it has `rules`. A `PythonGame` has none.
    compiled: ClassVar[bool] = True
    # A game in play is truncated after this many steps. A `State` does not count them.
    endless_after: int = 100_000
    # The rules end every game within this many steps. Up to `endless_after`, that spares the count.
    most_steps: float = math.inf
    # How many random plies open each pair of games in a match.
    opening_plies: int = 0
    # Whether every action is legal in every state, so that a learner needs no masks.
    allows_every_action: ClassVar[bool] = False
    # Tells a person how to type a move, where an example does not say enough.
    notation_help: ClassVar[str] = ""
    # For a game of your own: its `plyground.agents.profile.Profile`.
    profile: ClassVar[object] = None
    # The "module:Class" of a batch that is faster for this one game.
    fast_batch: str | None = None

    rules: Rules
    state_size: int
    action_count: int
    observation_shape: tuple[int, ...]
    observation_dtype: type[np.generic] = np.int8
    observation_low: float = 0
    observation_high: float = 1

    @classmethod
    def option_parameters(cls) -> dict[str, inspect.Parameter]:
        return option_parameters(cls)

    @property
    def options(self) -> Mapping[str, object]:
        """The options that differ from their defaults."""
        parameters = self.option_parameters()
        chosen = {name: getattr(self, name) for name in parameters}
        return {
            name: value
            for name, value in chosen.items()
            if _differs(value, parameters[name].default)
        }

    @property
    def identity(self) -> GameId:
        return GameId(self.name, self.version, format_spec("", self.options).removeprefix(":"))

    @property
    def spec(self) -> str:
        """The text that `make_game` turns into an equal game."""
        return self.identity.spec(DEFAULT_VERSIONS.get(self.name, self.version))

    def __repr__(self) -> str:
        return f"<game {self.spec}>"

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.spec == other.spec)

    def __hash__(self) -> int:
        return hash(self.name)

    def __deepcopy__(self, memo: object) -> "Game":
        return self

    def check_declarations(self) -> None:
        """Refuse a class that lacks what every env counts on."""
        compiled = ("rules", "state_size") if self.compiled else ()
        for name in ("name", "players", "action_count", "observation_shape", *compiled):
            if not hasattr(self, name):
                raise self.fault(name, "is not set")
        for name in _FLAGS:
            if (flag := getattr(self, name)) not in (False, True):
                raise self.fault(name, f"must be True or False, not {flag!r}")
        if not (isinstance(bound := self.max_return, Real) and float(bound) > 0):
            raise self.fault("max_return", f"must be a number above 0, not {bound!r}")
        check_integer(f"{type(self).__name__}.endless_after", self.endless_after, 1, _MOST_STEPS)

    @property
    def pass_action(self) -> int | None:
        """What a player who has no other move plays, in a game that has passes."""
        return None

    def usual_moves(self) -> int:
        """About the most moves that one player makes in a game, or 1 if that is not known."""
        return 1

    def initial_state(self, seed: int | None = None) -> State:
        """The start of a game. The seed decides the first dice, walls or cities."""
        return self.draw_start(new_stream(seed))

    def draw_start(self, stream: Words) -> State:
        words = np.zeros(self.state_size, np.int64)
        self.rules.reset(words, stream)
        return State.from_words(self, words)

    @functools.cached_property
    def is_deterministic(self) -> bool:
        """Whether one player's action alone decides each step."""
        return not (self.chance or self.simultaneous)

    @functools.cached_property
    def forward_model(self) -> ForwardModel:
        return make_forward_model(self.rules, self.state_size, self.action_count, self.players)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "forward_model"}

    def fault(self, method: str, problem: str) -> PlygroundError:
        """The error for a method that breaks the contract."""
        error = PlygroundError(" ".join(f"{type(self).__name__}.{method} {problem}".split()))
        blame_game(error, type(self).__name__)
        return error

    def endless(self) -> PlygroundError:
        method = "rules.status is RUNNING" if self.compiled else "legal_actions is not empty"
        advice = "the game must end, or its class must raise endless_after"
        return self.fault(method, f"after {self.endless_after:,} steps: {advice}")

    def forfeit_rewards(self, words: Words, offender: int) -> Sequence[float]:
        """What each player is paid when `offender` ends the game with an illegal action.

        It must never beat legal play, so a game that can cost more than this must override it.
        """
        stake = float(self.max_return) if math.isfinite(self.max_return) else 1.0
        share = stake / max(self.players - 1, 1) if self.zero_sum else stake
        return [-stake if player == offender else share for player in range(self.players)]

    def start_instances(self, instances: Any) -> Words:
        """A start for each of the `instances` of a `reset`: shape (instances, state_size)."""
        raise PlygroundError(f"{self.name} has no instances; give positions instead")

    @functools.cached_property
    def symmetries(self) -> Words:
        """Shape (symmetries, squares): the square that each square takes its contents from.

        The first row is the identity, and by default it is the only one.
        """
        return np.arange(math.prod(self.observation_shape[:2]))[None]

    @functools.cached_property
    def action_symmetries(self) -> Words:
        """Shape (symmetries, actions), likewise. The default suits squares, a pass and columns."""
        squares = read_images("symmetries", self.symmetries)
        images = follow_squares(squares, self.observation_shape, self.action_count)
        if images is None:
            raise PlygroundError(
                f"the actions of {self.spec} are neither squares nor columns, so its class must "
                "set action_symmetries beside its symmetries"
            )
        return images

    def transform(self, observations: Any, policies: Any, symmetry: Any) -> tuple[Any, Any]:
        """Copies of both, as they are on the turned or mirrored board. Arrays or tensors.

        Args:
            observations: Shape (..., *observation_shape), or None.
            policies: Shape (..., actions): probabilities, logits or masks. Or None.
            symmetry: An index into `symmetries`, or one for each row. 0 changes nothing.
        """
        squares = read_images("symmetries", self.symmetries)
        chosen = read_symmetry(symmetry, len(squares))
        if observations is not None:
            shape = self.observation_shape
            observations = permute("observations", observations, shape, squares, chosen)
        if policies is not None:
            images = read_images("action_symmetries", self.action_symmetries)
            if images.shape != (wanted := (len(squares), self.action_count)):
                raise self.fault("action_symmetries", f"must have shape {wanted}")
            policies = permute("policies", policies, (self.action_count,), images, chosen)
        return observations, policies

    def format_action(self, action: int) -> str:
        return str(action)

    def parse_action(self, text: str) -> int:
        """The action that `format_action` writes as `text`, in any case."""
        wanted = check_text("a move", text).strip().lower()
        for action in range(self.action_count):
            if self.format_action(action).lower() == wanted:
                return action
        example = self.format_action(self.action_count // 2)
        raise PlygroundError(f"{text!r} is not a move of {self.name}; moves look like {example!r}")

    def format_moves(self, actions: Iterable[int]) -> str:
        return " ".join(self.format_action(action) for action in actions)

    def split_moves(self, text: str) -> list[str]:
        """Cut a transcript into single moves."""
        return re.findall(r"[^\s,;]+", text)

    def parse_position(self, text: str) -> State:
        """The state that `text` describes: by default the moves so far, with passes or not."""
        return self._replay(text)[0]

    def parse_moves(self, text: str) -> list[int]:
        """The actions of a transcript, with any passes that it leaves out."""
        return self._replay(text)[1]

    def _replay(self, text: str) -> tuple[State, list[int]]:
        if not self.is_deterministic:
            raise PlygroundError(f"{self.name} cannot start from a given position")
        state, actions = self.initial_state(), []
        for number, move in enumerate(self.split_moves(check_text("a position", text)), start=1):
            try:
                played, state = self.play_written(state, move)
            except PlygroundError as error:
                raise PlygroundError(f"move {number} of {text!r}: {error}") from None
            actions += played
        return state, actions

    def play_written(self, state: State, move: str) -> tuple[list[int], State]:
        """The actions that a written move stands for, and the state after them.

        Records leave out forced passes, and some close a finished game with passes.
        """
        action, legal = self.parse_action(move), state.legal_actions()
        if action == self.pass_action and not legal:
            return [], state
        if legal == [self.pass_action] != [action]:
            return [*legal, action], state.play(legal[0]).play(action)
        return [action], state.play(action)

    def format_state(self, state: State) -> str:
        """The state as lines of plain text."""
        return str(state.observation())

    def format_observation(self, observation: Array, seat: int) -> str:
        """What `seat` sees, as text for a person who is to move."""
        return str(observation)

    def format_view(self, state: State, seat: int) -> str:
        """As much of the state as `seat` may see."""
        if self.perfect_information:
            return self.format_state(state)
        return self.format_observation(state.observation(seat), seat)

    def format_choices(self, state: State) -> str:
        """What a person needs beside `format_state` to choose a move, if anything."""
        return ""

    def picture(self, state: State) -> Picture:
        """The state as shapes, in a frame that is the same for every state of this game."""
        return text_picture(self.format_view(state, state.player))

    def picture_view(self, state: State, seat: int) -> Picture:
        """As much of the picture as `seat` may see."""
        if self.perfect_information:
            return self.picture(state)
        return text_picture(self.format_view(state, seat))


def forfeit_by_rules(game: Game, words: Words, offender: int) -> Sequence[float]:
    """`forfeit_rewards` for rules that have a `forfeit` kernel, which a GPU can run as well."""
    rewards = np.zeros(game.players)
    game.rules.forfeit(words, offender, rewards)  # type: ignore[attr-defined]
    paid: list[float] = rewards.tolist()
    return paid


def _differs(value: object, default: object) -> bool:
    return value is not default and not np.array_equal(value, default)  # type: ignore[arg-type]
