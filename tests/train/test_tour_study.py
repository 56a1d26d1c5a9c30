import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from plyground.cli.main import main
from tests.conftest import ROOT

STORED = ROOT / "tests" / "formats" / "tsp-run-v1"


def train(folder, *arguments):
    main(["train", "tsp", "--run-dir", str(folder), *arguments])
    return json.loads((folder / "result.json").read_text())


def test_planners_are_ranked_with_curves_and_tours(tmp_path, capsys):
    planners = ["nearest", "ga:mutation=swap,generations=20", "perfect"]
    result = train(tmp_path, "--preset", "smoke", "--cities", "25", "--planners", *planners)
    best, *_, worst = result["planners"]
    assert (best["planner"], best["gap"], worst["planner"]) == ("perfect", 0, planners[1])
    assert worst["gap"] == pytest.approx(sum(worst["lengths"]) / 2 / result["length"] - 1)
    assert planners[1] in capsys.readouterr().out
    events = EventAccumulator(str(next(tmp_path.glob("events/02-ga*")))).Reload()
    curve = events.Scalars("length/best")
    assert curve[0].value > curve[-1].value == pytest.approx(worst["lengths"][0])
    assert curve[-1].step == events.Images("tour")[-1].step == 20
    assert (tmp_path / "figure.png").exists()


def test_a_stored_run_resumes_where_it_stopped(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (stored,) = json.loads((folder / "trials.json").read_text())["trials"]
    (standing,) = train(folder, "--resume")["planners"]
    assert standing["lengths"] == [stored["length"]] * 2
    assert json.loads((folder / "trials.json").read_text())["trials"][0] == stored


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--planners random", "random is no planner"),
        ("--planners ga ga", "each only once"),
        ("--planners perfect", "at most 50 cities"),
        ("--instance nowhere.csv", "cannot be read"),
        ("--runs 0", "--runs must be"),
    ],
)
def test_a_mistake_starts_no_run(tmp_path, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        train(tmp_path / "run", *arguments.split())
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
