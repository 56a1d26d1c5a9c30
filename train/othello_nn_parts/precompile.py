"""Compiles the baseline matches in a second process, because numba compiles on one core."""

import contextlib
import subprocess
from collections.abc import Iterator

from plyground.agents.othello.nn.evaluator import make_network
from plyground.envs.compiled.cache import cache_folder
from plyground.envs.othello.game import Othello
from plyground.support.processes import ProcessGroup
from plyground.support.wait_notice import COMPILING, current_wait, repeating
from plyground.train.othello_nn_parts.baselines import BASELINES, play_baseline

_SECONDS_BETWEEN_LOOKS = 0.2


@contextlib.contextmanager
def matches_compiled_aside() -> Iterator[None]:
    """Starts the process once this one is seen compiling. The two share only the kernel cache."""
    helpers: list[subprocess.Popen[bytes]] = []

    def start_if_compiling() -> None:
        if not helpers and current_wait() == COMPILING and cache_folder() is not None:
            # Whatever it fails to do, this process does when it needs it.
            silent = subprocess.DEVNULL
            helpers.append(group.start_module(__name__, stdout=silent, stderr=silent))

    try:
        with (
            contextlib.closing(ProcessGroup()) as group,
            repeating(start_if_compiling, _SECONDS_BETWEEN_LOOKS),
        ):
            yield
    finally:
        for helper in helpers:
            helper.wait()


if __name__ == "__main__":
    for baseline in BASELINES:
        play_baseline(make_network(Othello()), baseline, games=2, seed=0)
