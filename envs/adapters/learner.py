"""What the envs for a single learner share: its opponents, its masks and rendering."""

from collections.abc import Sequence
from typing import Any

from plyground.envs.adapters.display import Display
from plyground.envs.arrays import Array
from plyground.envs.engine.versus import Versus
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, unknown

# a method -> what it sets for all the envs of a batch
_SETTERS = {"set_opponent": "one pool", "set_opening_plies": "one start"}


class LearnerEnv:
    render_mode: str | None

    def _attach(self, versus: Versus, render_mode: str | None) -> None:
        self.game = versus.game
        self.render_mode = render_mode
        self._versus = versus
        self._display = Display(versus.runner, render_mode)

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """Every opponent so far, in order of joining. `info["opponent"]` is an index into this."""
        return tuple(self._versus.pool.names)

    def set_opponent(self, opponent: object) -> None:
        """Play new games against this agent, spec or pool. Running games keep their opponent."""
        self._versus.set_opponent(opponent)

    def set_opening_plies(self, plies: int) -> None:
        """Open new games with this many random plies."""
        runner = self._versus.runner
        runner.start = runner.read_start({"opening_plies": plies})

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
