"""Compiles the baseline matches in a second process, because numba compiles on one core."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from plyground.agents.othello.nn.evaluator import make_network
from plyground.envs.compiled.cache import cache_folder
from plyground.envs.othello.game import Othello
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
            silent: dict[str, Any] = dict.fromkeys(
                ("stdin", "stdout", "stderr"), subprocess.DEVNULL
            )
            # Without -P it would import from the working folder, which may be a stranger's run.
            command = [sys.executable, "-P", "-m", __name__]
            env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            helpers.append(subprocess.Popen(command, env=env, **silent))

    try:
        with repeating(start_if_compiling, _SECONDS_BETWEEN_LOOKS):
            yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


if __name__ == "__main__":
    for baseline in BASELINES:
        play_baseline(make_network(Othello()), baseline, games=2, seed=0)
