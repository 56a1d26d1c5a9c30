"""An env's rendering. It loads nothing until it draws, and a copy gets a window of its own."""

from typing import TYPE_CHECKING, Any

from plyground.envs.arrays import Array
from plyground.envs.drawing import RENDER_FPS, RENDER_MODES
from plyground.envs.engine.runner import Runner
from plyground.support.errors import PlygroundError, check_choice

if TYPE_CHECKING:
    from plyground.envs.adapters.renderer import Renderer


def render_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


class Display:
    def __init__(self, runner: Runner, mode: str | None) -> None:
        check_choice("render_mode", mode, (None, *RENDER_MODES))
        self._runner, self._mode = runner, mode
        self._renderer: Renderer | None = None

    def render(self, index: int = 0) -> str | Array | None:
        if self._mode is None:
            modes = ", ".join(RENDER_MODES)
            raise PlygroundError(f"to render, make the env with a render_mode: {modes}")
        state = self._runner.game_state(index)
        if self._renderer is None:
            from plyground.envs.adapters.renderer import Renderer

            self._renderer = Renderer(self._runner.game, self._mode)
        return self._renderer.render(state)

    def render_all(self) -> list[Any]:
        """A frame for each env. A window shows only the first."""
        shown = 1 if self._mode == "human" else self._runner.num_envs
        hidden = self._runner.num_envs - shown
        return [self.render(index) for index in range(shown)] + [None] * hidden

    def refresh(self) -> None:
        """A window follows the game without being asked."""
        if self._mode == "human":
            self.render()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_renderer": None}
