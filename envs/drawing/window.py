"""A window that shows one frame after another."""

import os
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from plyground.support.errors import PlygroundError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Window:
    """Each env has its own. Once the user has closed it, it shows nothing and holds nothing up."""

    _open: ClassVar[set["Window"]] = set()

    def __init__(self, title: str, width: int, height: int, frames_per_second: int) -> None:
        try:
            pygame.display.init()
            self._window = pygame.Window(title, (width, height))
        except pygame.error as error:
            raise PlygroundError(
                f"cannot open a window ({error}); the mode 'rgb_array' needs none"
            ) from None
        self._open.add(self)
        self._clock = pygame.time.Clock()
        self._frames_per_second = frames_per_second

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Show an image of shape (height, width, 3), and wait until the next one is due."""
        if self not in self._open:
            return
        self._window.get_surface().blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)))
        self._window.flip()
        self._clock.tick(self._frames_per_second)
        # All windows share one queue of events. Keys and clicks stay in it for the caller.
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            for window in [each for each in self._open if each._window is event.window]:
                window.close()

    def close(self) -> None:
        if self in self._open:
            self._open.remove(self)
            self._window.destroy()
