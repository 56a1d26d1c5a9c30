"""Importing a class or a function that a user names in a spec."""

import importlib
import sys
from pathlib import Path

from plyground.envs.errors import PlygroundError


def load_user_object(reference: str) -> object:
    """What `module.name` refers to."""
    module_name, _, name = reference.rpartition(".")
    # The installed command, unlike `python -m`, does not look in the working directory.
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        return getattr(importlib.import_module(module_name), name)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise PlygroundError(f"cannot load {reference}: {cause}") from error
