"""A run that any version of the formats stored must open for good. Never regenerate its files."""

import json
import lzma
import shutil

import numpy as np
import pytest

from plyground.agents.othello.nn.evaluator import compile_network
from plyground.agents.othello.nn.weights import load_weights
from plyground.agents.othello.training.positions import load_positions
from plyground.support.tensor_files import TensorFormat
from plyground.train.alphazero import AlphaZero
from plyground.train.othello_nn import main
from plyground.train.run import read_run
from plyground.train.tic_tac_toe_td import TemporalDifferences
from tests.conftest import ROOT

# For each version: its positions, those held out, the sum of their labels, and some values.
STORED = {
    1: (218, 51, 134.908, [-0.97, 11.21, -8.15, -12.18, -1.62]),
    2: (218, 51, 615.094, [-3.86, -19.18, 3.54, -23.22, -15.29]),
}


def unpack(version, tmp_path, trainer="othello_nn"):
    """Stopped early: `othello_nn` after one generation of two. Its table compresses."""
    stored = ROOT / "tests" / "formats" / f"{trainer}-run-v{version}"
    folder = shutil.copytree(stored, tmp_path / "run")
    for packed in folder.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


@pytest.mark.parametrize("version", STORED)
def test_weights_and_positions_keep_their_meaning(version, tmp_path):
    run, (count, held_out, total, values) = unpack(version, tmp_path), STORED[version]
    positions = load_positions(run)
    assert (len(positions), positions.held_out.sum()) == (count, held_out)
    assert positions.values.sum() == pytest.approx(total, abs=0.01)
    network = compile_network(load_weights(run))
    found = [network.advantage(*board) for board in positions.boards[5:55:10]]
    assert found == pytest.approx(values, abs=0.1)


@pytest.mark.parametrize("version", STORED)
def test_the_run_resumes_even_after_an_editor_saved_its_options(version, tmp_path):
    run = unpack(version, tmp_path)
    options, before = run / "options.json", load_weights(run)
    options.write_bytes(b"\xef\xbb\xbf" + options.read_bytes().replace(b"\n", b"\r\n"))
    main(["--resume", "--run-dir", str(run)])
    result = json.loads((run / "result.json").read_text())
    assert (result["version"], result["generation"]) == (1, 2)
    assert result["positions"] == STORED[version][0]
    # Two small steps leave what the checkpoint had learnt.
    after = load_weights(run).table[: len(before.table)]
    assert np.corrcoef(before.table.ravel(), after.ravel())[0, 1] > 0.99


def test_resuming_a_finished_run_of_version_1_leaves_its_weights(tmp_path):
    run = unpack(1, tmp_path)
    for kind, name, notes in (
        ("checkpoint", "checkpoint", {"tally": {"generation": 2}}),
        ("weights", "model", {"generation": 2}),
    ):
        stored, path = TensorFormat(f"othello_nn {kind}", 1), run / f"{name}.safetensors"
        stored.save(path, stored.load(path)[0], **notes)
    before = (run / "model.safetensors").read_bytes()
    main(["--resume", "--run-dir", str(run)])
    assert (run / "model.safetensors").read_bytes() == before


def test_a_run_of_the_one_loop_resumes_with_its_curves(tmp_path):
    """Stopped in its third generation of four, after it had logged that one."""
    run = shutil.copytree(ROOT / "tests" / "formats" / "trainer-run-v1", tmp_path / "run")
    stored = read_run(run).curves["loss/policy"]
    assert ([step for step, *_ in stored], read_run(run).result) == ([2, 3], None)
    result = AlphaZero.main(["--resume", "--run-dir", str(run)])
    first, again, _ = read_run(run).curves["loss/policy"]
    assert (result["step"], first) == (4, stored[0])
    assert again[2] == pytest.approx(stored[1][2], abs=1e-4)


def test_a_td_checkpoint_of_version_1_resumes_to_the_table_of_an_unbroken_run(tmp_path):
    run = unpack(1, tmp_path, "tic_tac_toe_td")
    TemporalDifferences.main(["--resume", "--run-dir", str(run)])
    TemporalDifferences.main(["--preset", "smoke", "--run-dir", str(tmp_path / "whole")])
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1
