"""A run that version 1 of the formats stored must open for good. Never regenerate its files."""

import json
import lzma
import shutil

import pytest

from plyground.agents.othello.nn.evaluator import compile_network, load_weights
from plyground.agents.othello.training.self_play import load_positions
from plyground.train.othello_nn import main
from tests.conftest import ROOT


@pytest.fixture
def stored_run(tmp_path):
    """Stopped after one generation of two. Its table repeats, so that it compresses."""
    folder = shutil.copytree(ROOT / "tests" / "formats" / "othello_nn-run-v1", tmp_path / "run")
    for packed in folder.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


def test_weights_and_positions_keep_their_meaning(stored_run):
    positions = load_positions(stored_run)
    assert (len(positions), positions.held_out.sum()) == (218, 51)
    assert positions.values.sum() == pytest.approx(134.908, abs=0.01)
    network = compile_network(load_weights(stored_run))
    values = [network.advantage(*board) for board in positions.boards[5:55:10]]
    assert values == pytest.approx([-0.97, 11.21, -8.15, -12.18, -1.62], abs=0.1)


def test_the_run_resumes_even_after_an_editor_saved_its_options(stored_run):
    options = stored_run / "options.json"
    options.write_bytes(b"\xef\xbb\xbf" + options.read_bytes().replace(b"\n", b"\r\n"))
    main(["--resume", "--run-dir", str(stored_run)])
    result = json.loads((stored_run / "result.json").read_text())
    assert (result["version"], result["generation"], result["positions"]) == (1, 2, 218)
