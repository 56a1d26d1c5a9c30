import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def reference_data():
    """The folder of public data sets. Tests that use it are marked `reference_data`."""
    folder = Path(os.environ.get("PLYGROUND_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set PLYGROUND_REFERENCE_DATA")
    return folder
