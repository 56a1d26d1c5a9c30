import json

import numpy as np
import pytest

from plyground import PlygroundError
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("test weights", 1)


@pytest.mark.parametrize(
    ("stored", "size", "cause"),
    [
        ("BF16", 2, "as bfloat16, which Plyground cannot read"),
        ("F8_E4M3", 1, "as float8_e4m3, which"),
        ("F8_E5M2", 1, "as float8_e5m2, which"),
        ("F64", 8, "as float64: convert it to float32"),
    ],
)
def test_converted_weights_are_named_and_not_called_damaged(tmp_path, stored, size, cause):
    notes = {"plyground": json.dumps({"format": FORMAT.name, "version": 1})}
    tensor = {"dtype": stored, "shape": [1], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": notes, "table": tensor}).encode()
    path = tmp_path / "model.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + bytes(size))
    with pytest.raises(PlygroundError, match=f"stores its tensor 'table' {cause}"):
        FORMAT.check_tensor(path, FORMAT.load(path)[0], "table", np.float32, (1,))
