"""An env's rendering. It loads nothing until it draws, and a copy gets a window of its own."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from plyground.envs.arrays import Array, Words
from plyground.envs.drawing import RENDER_FPS, RENDER_MODES
from plyground.envs.drawing.shapes import Picture
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_choice

if TYPE_CHECKING:
    from plyground.envs.drawing.raster import Rasteriser
    from plyground.envs.drawing.window import Window


class Renderer:
    """Loads Pillow, and opens a window, only when a frame needs them. Copies share no window."""

    def __init__(self, game: Game, mode: str) -> None:
        check_choice("render mode", mode, RENDER_MODES)
        self.game, self.mode = game, mode
        self._window: Window | None = None
        self._rasteriser: Rasteriser | None = None

    def render(self, state: State, seat: int | None = None) -> str | NDArray[np.uint8] | None:
        """Text for `ansi`, a new (height, width, 3) image for `rgb_array`, and None for `human`.

        It shows as much as `seat` may see, by default the seat to move.
        """
        seat = state.player if seat is None else seat
        if self.mode == "ansi":
            return self.game.format_view(state, seat)
        return self.show(self.game.picture_view(state, seat))

    def show(self, picture: Picture) -> NDArray[np.uint8] | None:
        """What `render` does with a state's picture."""
        if self._rasteriser is None:
            from plyground.envs.drawing.raster import Rasteriser

            self._rasteriser = Rasteriser()
        frame = self._rasteriser.draw(picture)
        if self.mode == "rgb_array":
            return frame
        if self._window is None:
            from plyground.envs.drawing.window import Window

            height, width, _ = frame.shape
            self._window = Window(f"Plyground: {self.game.name}", width, height, RENDER_FPS)
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None, "_rasteriser": None}


def render_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


class Display:
    """`seats` holds each env's learner, if it has one, whose view is then shown."""

    def __init__(self, runner: Runner, mode: str | None, seats: Words | None = None) -> None:
        check_choice("render_mode", mode, (None, *RENDER_MODES))
        self._runner, self._mode, self._seats = runner, mode, seats
        self._renderer: Renderer | None = None

    def render(self, index: int = 0) -> str | Array | None:
        if self._mode is None:
            modes = ", ".join(RENDER_MODES)
            raise PlygroundError(f"to render, make the env with a render_mode: {modes}")
        state = self._runner.game_state(index)
        if self._renderer is None:
            self._renderer = Renderer(self._runner.game, self._mode)
        return self._renderer.render(
            state, None if self._seats is None else self._seats.item(index)
        )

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
