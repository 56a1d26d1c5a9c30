"""What the envs for a single learner share: its opponents, its masks and rendering."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plyground.envs.adapters.display import Display
from plyground.envs.arrays import Array
from plyground.envs.engine.versus import Versus
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import option_parameters

# a method -> what it sets for all the envs of a batch
_SETTERS = {"set_opponent": "one pool", "set_opening_plies": "one start"}
_CHANGEABLE = ("opponent", "opening_plies", "np_random", "render_mode")
_FIXED = ("game", "seat", "position", "illegal", "workers", "max_episode_steps")


class LearnerEnv:
    render_mode: str | None
    # The names for which a plain attribute would change nothing, with no word said.
    _settings: frozenset[str] = frozenset()

    def _attach(self, versus: Versus, render_mode: str | None) -> None:
        self.game = versus.game
        self.render_mode = render_mode
        self._versus = versus
        self._display = Display(versus.runner, render_mode, versus.episodes.seats)
        own = [*option_parameters(type(self.game)), *self.game.options]
        self._settings = frozenset([*_CHANGEABLE, *_FIXED, *own])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._settings:
            self._prepare_for(name, value)
        super().__setattr__(name, value)

    def _prepare_for(self, name: str, value: Any) -> None:
        if name not in _CHANGEABLE:
            raise PlygroundError(
                f"{name} is fixed when an env is made; these can change: {', '.join(_CHANGEABLE)}"
            )
        if name == "np_random":
            self._seed_from([value] * self._versus.num_envs)
        elif name == "render_mode" and value != self.render_mode:
            old, versus = self._display, self._versus
            self._display = Display(versus.runner, value, versus.episodes.seats)
            old.close()

    def _seed_from(self, generators: Sequence[np.random.Generator]) -> None:
        """Kernels have streams of their own, which each start from one draw."""
        for each in generators:
            if not isinstance(each, np.random.Generator):
                raise PlygroundError(f"np_random must be a NumPy Generator, not {each!r}")
        self._versus.runner.seed([int(each.integers(1 << 63)) for each in generators])

    @property
    def opponent(self) -> object:
        """What new games are played against. Setting it is `set_opponent`."""
        return self._versus.opponent

    @opponent.setter
    def opponent(self, opponent: object) -> None:
        self.set_opponent(opponent)

    @property
    def opening_plies(self) -> int:
        return self._versus.runner.start.plies

    @opening_plies.setter
    def opening_plies(self, plies: int) -> None:
        self.set_opening_plies(plies)

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """Every opponent so far, in order of joining. `info["opponent"]` is an index into this."""
        return tuple(self._versus.pool.names)

    def set_opponent(self, opponent: object) -> None:
        """Play new games against this agent, spec or pool. Running games keep their opponent."""
        self._versus.set_opponent(opponent)

    def set_opening_plies(self, plies: int) -> None:
        """Open new games with this many random plies."""
        self._versus.runner.set_opening_plies(plies)

    def game_state(self, index: int = 0) -> State:
        """An env's game, as a state of the forward model."""
        return self._versus.runner.game_state(index)

    def action_masks(self) -> Array:
        """1 for each legal action, with a row an env in a batch."""
        return self._versus.observe()[1]

    def _call_each(
        self, name: str, rows: Sequence[int], *arguments: Any, **keywords: Any
    ) -> list[Any]:
        """What a method would return for each of these envs, if each were an object."""
        count = self._versus.num_envs
        if name == "action_masks":
            masks = self.action_masks()
            return list(masks if rows == range(count) else masks[list(rows)])
        if name == "game_state":
            return [self.game_state(row) for row in rows]
        if name == "render":
            frames = self._display.render_all()
            return [frames[row] for row in rows]
        if name not in _SETTERS:
            raise unknown("method", name, ("action_masks", "game_state", "render", *_SETTERS))
        if len(set(rows)) != count:
            raise PlygroundError(f"the envs share {_SETTERS[name]}: call {name} on all of them")
        getattr(self, name)(*arguments, **keywords)
        return [None] * len(rows)

    def _release(self) -> None:
        self._display.close()
        self._versus.close()
