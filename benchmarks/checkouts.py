"""Running a script on another version of Plyground, to time it beside this one."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from plyground.support.errors import PlygroundError, check_integer

THIS = Path(__file__).resolve().parents[1]


@contextlib.contextmanager
def checked_out(version):
    """The folder of `version`, which is a folder or any commit of this repository."""
    if Path(version, "plyground").is_dir():
        yield Path(version).resolve()
        return
    with tempfile.TemporaryDirectory() as folder:
        archive, tree = Path(folder, "tree.tar"), Path(folder, "tree")
        command = ["git", "archive", "--output", archive, "--end-of-options", version]
        if subprocess.run(command, cwd=THIS, capture_output=True).returncode:
            raise PlygroundError(f"{version!r} is neither a checkout of Plyground nor a commit")
        shutil.unpack_archive(archive, tree, filter="data")
        yield tree


def start_python(checkout, *arguments, **settings):
    """A process that imports that checkout, and talks in lines."""
    settings |= {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, "-P", *arguments]
    return subprocess.Popen(command, cwd=checkout, env=os.environ | settings, **pipes)


def time_jobs(script, jobs, only, rounds, other=None, cache=None):
    """Time those of a script's `jobs` whose names match `only`. The checkouts take turns.

    Yields each name with its first runs and its best ones: the `other` checkout's, if any, and
    then this one's. A run is its seconds and its count, or None on a side that cannot do it.
    With a `cache`, each side keeps its kernels in a folder there.
    """
    check_integer("--rounds", rounds, 1)
    if not (names := [name for name in jobs if re.search(only, name)]):
        raise PlygroundError(f"no job matches {only!r}; the first is {next(iter(jobs))!r}")
    with contextlib.ExitStack() as stack:
        checkouts = [stack.enter_context(checked_out(other)), THIS] if other else [THIS]
        sides = []
        for number, checkout in enumerate(checkouts):
            settings = {"NUMBA_CACHE_DIR": f"{cache}/{number}"} if cache else {}
            arguments = Path(__file__).with_name("job_server.py"), script
            sides.append(stack.enter_context(start_python(checkout, *arguments, **settings)))
        for name in names:
            firsts = [_run(side, name) for side in sides]
            runs = [
                [first and _run(side, name) for side, first in zip(sides, firsts, strict=True)]
                for _ in range(rounds)
            ]
            yield name, firsts, [side[0] and min(side) for side in zip(*runs, strict=True)]


def _run(process, job):
    print(job, file=process.stdin)
    return json.loads(process.stdout.readline() or sys.exit(f"{job} failed"))
