"""Python's collector of cycles, which takes a tenth of the time of importing and of compiling."""

import contextlib
import gc
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """What an import makes is kept, so it goes straight to the collector's oldest generation."""
    modules = len(sys.modules)
    with collection_paused():
        yield
        # A program that froze objects of its own must keep them so.
        if len(sys.modules) > modules and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()


@contextlib.contextmanager
def collection_paused() -> Iterator[None]:
    # Only a thread that will turn it on again may turn it off.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
