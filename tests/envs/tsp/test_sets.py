"""Sets of instances: their files, and `grade` and `tour` on them."""

import gzip
import itertools
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import plyground
from plyground.cli.main import main
from plyground.envs.tsp.formats.set_file import format_lines
from plyground.envs.tsp.game import load_cities
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.support.errors import PlygroundWarning
from tests.conftest import ROOT
from tests.envs.episodes import First, Last, refused

POINTS = np.random.default_rng(0).random((5, 6, 2))
LINES = [" ".join(map(repr, each.ravel().tolist())) for each in POINTS]
IN_ORDER = " output 1 2 3 4 5 6 1 "


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("set.npy", POINTS)


def length(points, tour):
    return sum(np.hypot(*(points[a] - points[b])) for a, b in itertools.pairwise([*tour, tour[0]]))


SHORTEST = np.array(
    [min(length(each, tour) for tour in itertools.permutations(range(6))) for each in POINTS]
)
AS_LISTED = np.array([length(each, range(6)) for each in POINTS])


def test_every_kind_of_file_holds_the_same_set():
    np.savez("only.npz", POINTS)
    np.savez_compressed("named.npz", locs=POINTS, other=np.zeros(3))
    np.savetxt("commas.csv", POINTS.reshape(5, -1), delimiter=",", header="five instances")
    Path("plain.txt").write_text("\n".join(LINES))
    Path("windows.txt").write_text("\r\n\r\n".join(LINES) + "\r\n", encoding="utf-8-sig")
    Path("tours.txt.gz").write_bytes(gzip.compress(f"{IN_ORDER}\n".join([*LINES, ""]).encode()))
    for path in Path().iterdir():
        assert np.array_equal(load_cities(path).points, POINTS), path
    assert load_cities("tours.txt.gz").tours.tolist() == [[*range(6)]] * 5


def test_a_set_may_pass_through_a_spreadsheet():
    rows = [";".join(f'"{cell}"' for cell in line.split()) for line in LINES]
    Path("set.csv").write_text("\n;;;\n".join(rows))
    assert np.array_equal(load_cities("set.csv").points, POINTS)


@pytest.mark.parametrize(
    ("keep", "blank", "delimiter"),
    [
        (np.not_equal, [""], ","),
        (np.not_equal, [""], "\t"),
        (np.less, [""], ","),
        (np.less, [], " "),
    ],
)
def test_a_matrix_of_small_distances_is_no_set(keep, blank, delimiter, recwarn):
    points = POINTS.reshape(-1, 2)[:9] / 2
    matrix = np.hypot(*(points[:, None] - points).T)
    rows = [
        itertools.chain(*([str(matrix[i, j])] if keep(i, j) else blank for j in range(9)))
        for i in range(9)
    ]
    Path("matrix.csv").write_text("\n".join(map(delimiter.join, rows)))
    assert np.array_equal(load_cities("matrix.csv").matrix(), matrix)
    assert not recwarn


@pytest.mark.parametrize("separator", [" ", ",", ";", "\t"])
@pytest.mark.parametrize("title", ["", "Five instances, 2024\n\n"])
def test_a_set_may_start_with_zero_and_have_a_title(separator, title):
    points = POINTS.copy()
    points[0, 0, 0] = 0
    text = "\n".join(separator.join(map(repr, each.ravel().tolist())) for each in points)
    Path("set.txt").write_text(title + (text if separator == "," else text.replace(".", ",")))
    assert np.array_equal(load_cities("set.txt").points, points)


@pytest.mark.parametrize("shape", [(2, 6, 2), (12, 6, 2), (5, 3, 2)])
@pytest.mark.parametrize("scale", [1, 100])
def test_lines_that_may_be_another_table_are_a_set_only_if_that_is_said(shape, scale):
    points = scale * np.random.default_rng(0).random(shape)
    np.savetxt("set.txt", points.reshape(len(points), -1))
    with refused("--read-as .*set"):
        load_cities("set.txt")
    assert np.array_equal(load_cities("set.txt", "set").points, points)
    titles = " ".join(f"x{city} y{city}" for city in range(shape[1]))
    np.savetxt("titled.txt", points.reshape(len(points), -1), header=titles, comments="")
    assert np.array_equal(load_cities("titled.txt").points, points)


def test_points_with_many_titled_columns_are_no_set():
    np.savetxt("wide.txt", POINTS.reshape(5, -1), header="x y a b c d e f g h i j", comments="")
    assert np.array_equal(load_cities("wide.txt").points, POINTS[:, 0])


def test_arrays_that_were_saved_one_after_another_are_refused():
    with Path("set.npy").open("ab") as file:
        np.save(file, POINTS)
    with refused("goes on after its first array"):
        load_cities("set.npy")


def test_the_stored_file_of_tours_still_reads():
    stored = load_cities(ROOT / "tests" / "formats" / "two-tours.txt")
    assert stored.points[1].tolist() == [[0, 0], [4, 3], [4, 0], [0, 3]]
    assert stored.tours.tolist() == [[0, 1, 2, 3], [0, 2, 1, 3]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([LINES[0], LINES[1] + " 0.5 0.5"], "line 2: it has 14 coordinates, and needs 12"),
        ([*LINES[:2], "#N/A " + LINES[2]], "line 3: every coordinate must be a finite number"),
        ([LINES[0], "nan " * 12], "line 2: every coordinate must be a finite number"),
        ([LINES[0] + IN_ORDER, LINES[1]], "line 2: either every line or none"),
        ([LINES[0] + " output 0 1 2 3 4 5"], "line 1: the tour must hold each city from 1 to 6"),
    ],
)
def test_a_bad_line_is_named(lines, cause):
    Path("set.txt").write_text("\n".join(lines))
    with refused(cause):
        load_cities("set.txt")


def test_other_bad_files_are_named():
    np.savez("two.npz", a=POINTS, b=POINTS)
    np.savez("objects.npz", POINTS.astype(object))
    np.save("nan.npy", np.where(POINTS[2, 1, 0] == POINTS, np.nan, POINTS))
    Path("cut.npz").write_bytes(Path("two.npz").read_bytes()[:-9])
    for name, cause in {
        "two.npz": "one named locs",
        "objects.npz": "not a whole .npz file of numbers",
        "cut.npz": "not a whole .npz file",
        "nan.npy": "nan in instance 2, city 1",
        "set.pkl": "a pickle can run code",
    }.items():
        with refused(f"{name}: .*{cause}"):
            load_cities(name)
    with refused("for a set, use plyground.grade"):
        plyground.solve_tour("set.npy")


def test_an_env_draws_its_episodes_from_the_set():
    step = plyground.make_batch("tsp:instance=set.npy", 100, seed=0).reset()
    drawn = {each[:, :2].tobytes() for each in step.observation}
    assert drawn == {each.astype(np.float32).tobytes() for each in POINTS}


@pytest.mark.parametrize("agent", [First, Last])
def test_a_grade_takes_each_instance_once(agent):
    result = plyground.grade("tsp:instance=set.npy", agent())
    assert result.samples == 5
    assert result.value == pytest.approx((AS_LISTED / SHORTEST - 1).mean())
    assert result.details["mean_length"] == pytest.approx(AS_LISTED.mean())
    assert result.details["mean_optimum"] == pytest.approx(SHORTEST.mean())


@pytest.mark.parametrize("agent", ["perfect", First])
def test_loose_tours_in_the_file_are_not_taken_for_the_shortest(agent):
    best = [min(itertools.permutations(range(6)), key=partial(length, each)) for each in POINTS]
    tours = np.array([*best[:3], range(6), range(6)])
    Path("set.txt").write_text(format_lines(load_cities("set.npy"), tours))
    with pytest.warns(PlygroundWarning, match="2 of the file's 5 tours are not the shortest"):
        result = plyground.grade("tsp:instance=set.txt", agent if agent == "perfect" else agent())
    gaps = np.zeros(5) if agent == "perfect" else AS_LISTED / SHORTEST - 1
    assert result.value == pytest.approx(gaps.mean())
    assert result.details["optimal_rate"] == (gaps < 1e-9).mean()


def test_beyond_the_exact_solver_a_tour_that_beats_the_file_s_counts_as_optimal():
    points = np.random.default_rng(0).random((2, 51, 2))
    Path("set.txt").write_text(format_lines(InstanceSet(points), np.tile(np.arange(51), (2, 1))))
    with pytest.warns(PlygroundWarning, match="at least 2 of the file's 2 tours"):
        result = plyground.grade("tsp:instance=set.txt", "nearest")
    assert (result.value < 0, result.details["optimal_rate"]) == (True, 1)


def test_beyond_the_exact_solver_the_grade_says_what_it_is_measured_from():
    game = plyground.make_game("tsp", instance=np.random.default_rng(0).random((2, 51, 2)))
    with pytest.warns(PlygroundWarning, match="from the tours of ga"):
        assert plyground.grade(game, "nearest").value > 0


def test_the_command_gives_the_mean_length_and_gap_and_writes_the_tours(capsys):
    main(["tour", "set.npy", "--agent", "perfect", "--output", "tours.txt", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["mean_length"], result["gap"]) == pytest.approx((SHORTEST.mean(), 0))
    written = load_cities("tours.txt")
    assert list(map(length, written.points, written.tours)) == pytest.approx(SHORTEST)
    main(["tour", "tours.txt", "--agent", "perfect", "--samples", "2", "--optimum", "1"])
    mean = SHORTEST[:2].mean()
    assert f"mean length {mean:.6g}, gap {mean - 1:.3%} from 1" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["tour", "set.npy", "--output", "tours.txt"])
    assert "tours.txt exists" in capsys.readouterr().err
