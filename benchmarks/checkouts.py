"""Running a script on another version of Plyground, to time it beside this one."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from plyground.support.errors import PlygroundError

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
