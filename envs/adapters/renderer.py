"""The render modes that every adapter offers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from plyground.envs.drawing import RENDER_FPS, RENDER_MODES
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import check_choice

if TYPE_CHECKING:
    from plyground.envs.drawing.window import Window


class Renderer:
    """Loads Pillow, and opens a window, only when a frame needs them. Copies share no window."""

    def __init__(self, game: Game, mode: str) -> None:
        check_choice("render mode", mode, RENDER_MODES)
        self.game, self.mode = game, mode
        self._window: Window | None = None

    def render(self, state: State) -> str | NDArray[np.uint8] | None:
        """Text for `ansi`, a new (height, width, 3) image for `rgb_array`, and None for `human`."""
        if self.mode == "ansi":
            return self.game.format_state(state)
        return self.show(self.game.picture(state))

    def show(self, picture: Picture) -> NDArray[np.uint8] | None:
        """What `render` does with a state's picture."""
        from plyground.envs.drawing.raster import rasterise

        frame = rasterise(picture)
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
        return vars(self) | {"_window": None}
