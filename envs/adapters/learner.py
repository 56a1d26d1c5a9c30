"""What the envs for a single learner share: its opponents, its masks and rendering."""

from plyground.envs.adapters.display import Display
from plyground.envs.arrays import Array
from plyground.envs.state import State
from plyground.envs.versus import Versus


class LearnerEnv:
    render_mode: str | None

    def _attach(self, versus: Versus, render_mode: str | None) -> None:
        self.game = versus.game
        self.render_mode = render_mode
        self._versus = versus
        self._display = Display(versus.referee, render_mode)

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """Every opponent so far, in order of joining. `info["opponent"]` is an index into this."""
        return tuple(self._versus.pool.names)

    def set_opponent(self, opponent: object) -> None:
        """Play new games against this agent, spec or pool. Running games keep their opponent."""
        self._versus.set_opponent(opponent)

    def game_state(self, index: int = 0) -> State:
        """An env's game, as a state of the forward model."""
        return self._versus.referee.game_state(index)

    def _masks(self) -> Array:
        return self._versus.observe()[1]

    def _release(self) -> None:
        self._display.close()
        self._versus.close()
