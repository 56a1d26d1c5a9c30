"""What `make bench` runs: `python -m benchmarks [NAME ...] [-- FLAGS]`.

Without a name, it runs each benchmark that has a peer. Each gets a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

from plyground.support.command import friendly_exits
from plyground.support.errors import check_choice

FOLDER = Path(__file__).parent
SIDE_BY_SIDE = ("alphazero", "environments", "search", "own_games", "solvers", "tours")
# The other modules are the peers' halves, and helpers.
NAMES = sorted(
    path.stem for path in FOLDER.glob("[a-z]*.py") if "\ndef main(" in path.read_text("utf-8")
)
# benchmark -> its flag for public data, and the folder of the reference data that it wants
DATA = {
    "alphazero": ("--pons", "connect4"),
    "solvers": ("--pons", "connect4"),
    "endgames": ("--ffo", "othello/ffo"),
    "tours": ("--tsplib", "tsplib"),
    "imitation": ("--games", "othello/wthor"),
}


def run(name, flags):
    """Returns why it gave no figures, if it did not."""
    if name in DATA and not any(flag.startswith(DATA[name][0]) for flag in flags):
        flag, folder = DATA[name]
        root = os.environ.get("PLYGROUND_REFERENCE_DATA")
        if not root or not Path(root, folder).is_dir():
            return f"it needs {folder}/ in $PLYGROUND_REFERENCE_DATA"
        flags = [flag, Path(root, folder).resolve(), *flags]
    print(f"\n# {name}\n", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}", *flags]
    status = subprocess.run(command, cwd=FOLDER.parent).returncode
    return f"it ended with status {status}" if status else None


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names, flags = arguments[:split] or SIDE_BY_SIDE, arguments[split + 1 :]
    for name in names:
        check_choice("benchmark", name, NAMES)
    missed = [f"{name} gave no figures: {why}" for name in names if (why := run(name, flags))]
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    with friendly_exits():
        main(sys.argv[1:])
