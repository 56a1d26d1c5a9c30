import pytest

from plyground.envs.tsp.game import load_instance


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "cities.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_instance(path)

    return read_content
