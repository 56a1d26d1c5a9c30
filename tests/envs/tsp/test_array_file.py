"""NumPy's files of coordinates and distances."""

import numpy as np
import pytest

from plyground import PlygroundError
from plyground.envs.tsp.game import load_instance

MATRIX = np.arange(9).reshape(3, 3)


@pytest.mark.parametrize("numbers", [MATRIX, MATRIX.T, MATRIX[:, :2].astype(">f4")])
def test_a_file_reads_like_its_array_and_is_then_let_go(tmp_path, numbers):
    np.save(path := tmp_path / "cities.npy", numbers)
    instance = load_instance(path)
    path.write_bytes(b"")
    assert instance == load_instance(numbers)
    assert np.array_equal(instance.matrix(), load_instance(numbers).matrix())


@pytest.mark.parametrize(
    ("numbers", "kept_bytes", "cause"),
    [
        (MATRIX, 0, "cannot be read: it is not a whole .npy file"),
        (MATRIX, -1, "cannot be read: it is not a whole .npy file"),
        (MATRIX.astype(object), None, "cannot be read: it is not a whole .npy file of numbers"),
        (MATRIX[0], None, "an instance is"),
        (MATRIX * np.nan, None, "a distance must be finite"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, numbers, kept_bytes, cause):
    np.save(path := tmp_path / "cities.npy", numbers)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(PlygroundError, match=f"cities.npy: {cause}"):
        load_instance(path)
