import pytest

from plyground.envs.tsp.game import load_cities


@pytest.fixture
def read(tmp_path):
    def read_content(content, read_as=None):
        path = tmp_path / "cities.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_cities(path, read_as)

    return read_content
