"""A subpackage that `pyproject.toml` leaves out drops from the wheel without a word."""

import shutil
import subprocess
import sys
import zipfile

from tests.conftest import ROOT


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    source, no_caches = tmp_path / "source", shutil.ignore_patterns("__pycache__", ".*")
    for folder in ("envs", "agents", "train", "plyground"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=no_caches)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    # With neither --wheel nor --sdist, the wheel is built from the sdist.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True)
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    # Copying without `symlinks` follows the links, which gives the tree that users import.
    imported = shutil.copytree(ROOT / "plyground", tmp_path / "plyground", ignore=no_caches)
    files = (path.relative_to(tmp_path) for path in imported.rglob("*") if path.is_file())
    assert packed == {path.as_posix() for path in files}
