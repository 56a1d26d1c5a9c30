"""The positions that the model is fitted to: the latest generations', and any from outside."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from plyground.agents.othello.training.positions import Positions, join, load_positions

_MOST_VALIDATION_POSITIONS = 50_000


class Replay:
    """Each generation is also a file, so a resumed run sees exactly the same positions."""

    def __init__(self, folder: Path, window: int, outside: Positions) -> None:
        self._folder = folder
        self._window = window
        self._training: dict[int, Positions] = {}
        self._held_out: dict[int, Positions] = {}
        self._hold(0, outside)

    def add(self, generation: int, positions: Positions) -> None:
        self._folder.mkdir(exist_ok=True)
        positions.save(self._path(generation))
        self._hold(generation, positions)

    def reload(self, generation: int) -> None:
        """Read back the window that ends with this generation."""
        for earlier in range(max(generation - self._window, 0) + 1, generation + 1):
            self._hold(earlier, load_positions(self._path(earlier)))

    def remove_files(self, up_to_generation: int) -> None:
        for generation in range(1, up_to_generation + 1):
            self._path(generation).unlink(missing_ok=True)

    def __len__(self) -> int:
        return sum(map(len, self._training.values()))

    def batches(self, count: int, size: int, rng: np.random.Generator) -> Iterator[Positions]:
        """Uniform samples of the training positions."""
        pool = join(list(self._training.values()))
        for _ in range(count):
            yield pool.take(rng.integers(len(pool), size=size))

    def validation(self) -> Positions:
        """The latest positions from games that are never trained on."""
        return join(list(self._held_out.values()))[-_MOST_VALIDATION_POSITIONS:]

    def _hold(self, generation: int, positions: Positions) -> None:
        self._training[generation] = positions[~positions.held_out]
        self._held_out[generation] = positions[positions.held_out]
        if generation > self._window:
            self._training.pop(generation - self._window, None)
            self._held_out.pop(generation - self._window, None)

    def _path(self, generation: int) -> Path:
        return self._folder / f"generation-{generation:05}.safetensors"
