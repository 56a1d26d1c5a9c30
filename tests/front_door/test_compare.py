"""`plyground compare`, on run folders that are written here."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from plyground.cli.main import main
from plyground.train.comparison.methods import difference_of, group_runs, mean_of
from plyground.train.comparison.runs import find_runs
from tests.conftest import ROOT

EARLIER = ROOT / "tests" / "formats" / "finished-run-v1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run(name, seed, score, curve=(), game="a", measures=None, **options):
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    record = {"trainer": "mine.Toy", "version": 1, "free_on_resume": ["workers"]}
    record |= {"options": {"seed": seed, "width": 8, **options}, "inputs": {"the game": game}}
    (folder / "options.json").write_text(json.dumps(record))
    points = [{"step": x, "seconds": x / 2, "scalars": {"score": y}} for x, y in curve]
    lines = [{"format": "plyground curves", "version": 1}, *points]
    (folder / "curves.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    if score is not None:
        values = {"score": score, **(measures or {})}
        result = {"measures": {tag: {"value": value} for tag, value in values.items()}}
        (folder / "result.json").write_text(json.dumps(result))


def compare(capsys, *arguments):
    main(["compare", *map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)["results"]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(["compare", *arguments])
    return capsys.readouterr().err


def test_the_intervals_are_those_of_scipy():
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = (rng.normal(0, rng.lognormal(), rng.choice([2, 3, 5, 40])) for _ in "ab")
        assert mean_of(a)[1:] == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval(), 1e-4)
        welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
        assert difference_of(a, b)[1:] == pytest.approx(welch, abs=1e-5 * (welch.high - welch.low))


def test_runs_are_grouped_by_all_that_shapes_their_results(capsys):
    for seed, score in enumerate([1, 2, 6]):
        write_run(f"a{seed}", seed, score, rate=0.1, workers=seed)
        write_run(f"b{seed}", seed, score + 10 if seed else None, rate=0.2)
    write_run("c", 0, 5, game="changed", rate=0.2)
    rows = compare(capsys, "runs", "runs/a0")
    assert [(row["options"], row["seeds"], row["mean"], row["difference"]) for row in rows] == [
        ("rate=0.1", 3, 3, None),
        ("rate=0.2 the game=version 1", 2, 14, 11),
        ("rate=0.2 the game=version 2", 1, 5, 2),
    ]
    assert rows[2]["low"] is rows[2]["difference_low"] is None


def test_a_count_that_a_table_leaves_out_is_zero(capsys):
    write_run("a", 0, 1)
    write_run("b", 1, 1, measures={"match/random/truncated": 4})
    assert compare(capsys, "runs")[1]["mean"] == 2


def test_a_band_covers_what_all_runs_cover():
    write_run("a", 0, 0, [(0, 0), (4, 4), (8, 8)])
    write_run("b", 1, 0, [(2, 4), (6, 12)])
    [method] = group_runs(find_runs([Path("runs")]))
    xs, means, lows, _ = method.band("score", 0).T
    assert (xs.tolist(), means.tolist()) == ([2, 4, 6], [3, 6, 9])
    assert lows[1] == pytest.approx(stats.ttest_1samp([4, 8], 0).confidence_interval().low, 1e-5)
    assert method.band("score", 1)[:, 0].tolist() == [1, 2, 3]


def test_text_stays_text_and_no_file_is_replaced_unasked(capsys):
    write_run("a", 0, 1, [(1, 0)], measures={"=1+1": 2}, **{"@rate": r"$\nonsense{$"})
    write_run("b", 0, 2, [(1, 1)], **{"@rate": 'a,"b"\nc'})
    Path("comparison.png").write_text("mine")
    main(["compare", "runs"])
    with Path("comparison-2.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["measure"] for row in rows] == ["score", "score", "'=1+1"]
    assert rows[1]["options"] == '\'@rate=a,"b"\nc'
    assert Path("comparison-2.png").read_bytes().startswith(b"\x89PNG")
    assert "add --overwrite" in refusal(capsys, "runs", "--plot", "comparison.png")
    assert Path("comparison.png").read_text() == "mine"


def test_a_run_of_an_earlier_release_has_results_and_curves(capsys):
    rows = compare(capsys, EARLIER, "--measures", "elo/network_alone", "elo/200_simulations")
    assert [round(row["mean"]) for row in rows] == [221, 559]
    assert find_runs([EARLIER])[0].curves["speed/network_share"][:, 0].tolist() == [1, 2, 3]


def test_what_cannot_be_compared_is_named(capsys):
    write_run("a", 0, None)
    assert "has finished" in refusal(capsys, "runs")
    assert "nowhere holds no run" in refusal(capsys, "nowhere")
    write_run("b", 1, 1)
    assert "valid choices: score" in refusal(capsys, "runs/b", "--measures", "elo")
    shutil.copytree("runs/b", "runs/copy")
    assert "the same options and seed" in refusal(capsys, "runs")
    Path("runs/b/result.json").write_text('{"measures": {"score": 1}}')
    assert "damaged" in refusal(capsys, "runs/b")


def test_runs_in_the_folders_of_a_sweep_are_found(capsys):
    write_run("a", 0, 1.0)
    write_run("sweep/wide/0", 0, 2.0, width=16)
    write_run("sweep/wide/1", 1, 4.0, width=16)
    write_run(".trash/a", 0, 9.0)
    assert [(row["seeds"], row["mean"]) for row in compare(capsys, "runs")] == [(1, 1), (2, 3)]
