import shutil

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.train.tsp_policy import main
from tests.agents.tsp.test_attention import STORED
from tests.train.test_othello_nn import model_bytes


def test_a_short_run_beats_the_nearest_neighbour_with_any_number_of_workers(tmp_path):
    flags = "--preset smoke --batch 32 --width 32 --test-instances 0"
    for workers in (1, 3):
        main(f"{flags} --workers {workers} --run-dir {tmp_path / str(workers)}".split())
    assert model_bytes(tmp_path / "1") == model_bytes(tmp_path / "3")
    game = plyground.make_game("tsp", instance=np.random.default_rng(0).random((40, 25, 2)))
    learnt = plyground.grade(game, f"attention:path={tmp_path / '1'}")
    assert learnt.interval[1] < plyground.grade(game, "nearest").interval[0]


def test_a_stored_run_keeps_its_tours_and_resumes(tmp_path):
    """Stopped after one round of two."""
    run = shutil.copytree(STORED, tmp_path / "run")
    points = np.random.default_rng(0).random((40, 2))
    assert plyground.solve_tour(points, f"attention:path={run}").length == pytest.approx(6.345559)
    result = main(["--resume", "--run-dir", str(run)])
    assert (result["step"], result["measures"]["grade/gap"]["samples"]) == (2048, 8)


def test_minutes_end_a_run(tmp_path):
    result = main(f"--preset smoke --minutes 1e-6 --batch 8 --run-dir {tmp_path}".split())
    assert result["step"] == 128


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--width 40", "multiple of 16"),
        ("--cities 50 20", "the most --cities"),
        ("--cities 2 20", "the fewest --cities"),
        ("--samples 0", "--samples"),
        ("--workers 0", "workers"),
        ("--preset smoke --learning-rate 1e30", "diverged"),
    ],
)
def test_bad_options_name_their_cause(flags, cause, tmp_path):
    with pytest.raises(PlygroundError, match=cause):
        main([*flags.split(), "--run-dir", str(tmp_path / "run")])
