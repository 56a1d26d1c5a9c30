"""A game's pictures as an animated GIF."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from plyground.envs.drawing.raster import rasterise

if TYPE_CHECKING:
    from plyground.envs.state import State

# Pillow keeps every frame in memory until it writes the file.
MOST_FRAMES = 500
# Browsers slow down a frame that is shorter than this.
_SHORTEST_MILLISECONDS = 20
_MILLISECONDS_ON_THE_END = 2000


def animate(states: Sequence["State"], seconds: float, on_frame: Callable[[int], None]) -> bytes:
    """A frame for each state, or for evenly spaced ones of a long game. It loops."""
    frames = []
    for step in np.linspace(0, len(states) - 1, min(len(states), MOST_FRAMES)).round().astype(int):
        pixels = rasterise(states[step].game.picture(states[step]))
        frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.MAXCOVERAGE))
        on_frame(int(step))
    durations = [max(round(1000 * seconds), _SHORTEST_MILLISECONDS)] * len(frames)
    durations[-1] += _MILLISECONDS_ON_THE_END
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
