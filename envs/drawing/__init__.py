"""Pictures of games: their shapes, SVG, a rasteriser and a window."""

RENDER_MODES = ("human", "ansi", "rgb_array")
RENDER_FPS = 4
