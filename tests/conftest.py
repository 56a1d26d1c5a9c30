import importlib.util
import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# A background job ignores Ctrl-C and passes that on to its children, which tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def reference_data():
    """The folder of public data sets. Tests that use it are marked `reference_data`."""
    folder = Path(os.environ.get("PLYGROUND_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set PLYGROUND_REFERENCE_DATA")
    return folder


@pytest.fixture(scope="session")
def ray_address():
    """A local Ray cluster. Tests that use it are marked `slow`."""
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed; `make test-slow` installs it")
    from tests.ray_cluster import local_cluster

    with local_cluster() as address:
        yield address
