"""The TSPLIB reader: every weight type, real files' quirks, and published optima."""

import gzip
import re

import pytest

from plyground import PlygroundError, make_game
from plyground.envs.tsp.formats.tour_file import read_tour
from plyground.envs.tsp.formats.tsplib import read_tsplib

CLEAN = """\
NAME: three
TYPE: TSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 4
3 0 2.5
EOF
"""
EXPLICIT = """\
TYPE: ATSP
DIMENSION: {}
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: {}
EDGE_WEIGHT_SECTION
{}
"""


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "cities.tsp"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tsplib(path)

    return read_content


@pytest.mark.parametrize(
    ("weights", "place", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_2D", "1 1", 1),
        ("EUC_3D", "2 3 6", 7),
        ("CEIL_2D", "1 1", 2),
        ("CEIL_2D", "3 4", 5),
        ("MAN_2D", "-1.25 3.25", 5),
        ("MAN_3D", "1 -2 3", 6),
        ("MAX_2D", "2 -4.5", 5),
        ("MAX_3D", "1 2 -3", 3),
        ("ATT", "10 30", 10),
        ("ATT", "10 0", 4),
        # A degree of the equator is 111.3 km, and TSPLIB rounds it up.
        ("GEO", "0 1.00", 112),
        ("GEO", "-0.30 0", 56),
        ("GEO", "0 0.59", 110),
    ],
)
@pytest.mark.filterwarnings("ignore:.*rounds every distance")
def test_metrics(read, weights, place, distance):
    origin = " 0" * len(place.split())
    header = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {weights}\nNODE_COORD_SECTION\n"
    instance = read(f"{header}1{origin}\n2 {place}")
    assert instance.matrix().tolist() == [[0, distance], [distance, 0]]
    assert instance.distance_bound >= distance


@pytest.mark.parametrize(
    ("form", "weights"),
    [
        ("FULL_MATRIX", "99 1 2 3\n1 -1 4 5 2 4\n0 6 3 5 6 1e30"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_matrix_formats(read, form, weights):
    matrix = read(EXPLICIT.format(4, form, weights)).matrix()
    assert matrix.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_an_asymmetric_matrix_keeps_its_direction_and_its_display_data(read):
    instance = read(
        EXPLICIT.format(2, "FULL_MATRIX", "0 4 9 0\nDISPLAY_DATA_SECTION\n1 5 6\n2 7 8")
    )
    assert instance.matrix().tolist() == [[0, 4], [9, 0]]
    assert instance.points.tolist() == [[5, 6], [7, 8]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n  ").replace(" ", "\t"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("three", "drei Städte").encode("latin-1"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.lower(),
        CLEAN.replace(": ", ":"),
        CLEAN.replace(": ", " : "),
        CLEAN.replace("TSP", "TSP (A. Author)\nCOMMENT: one: 1\nCOMMENT: two"),
        CLEAN.replace("\nEOF\n", ""),
        CLEAN + "notes after the end",
        CLEAN.replace("SECTION", "SECTION :"),
        CLEAN.replace("1 0 0\n2 3 4", "002 3.0e+00 0.4E1\n001 0 0"),
        CLEAN.replace(
            "EUC_2D", "EUC_2D\nEDGE_WEIGHT_FORMAT: FUNCTION\nNODE_COORD_TYPE: TWOD_COORDS"
        ),
    ],
    ids=lambda _: "",
)
def test_a_quirky_file_reads_like_a_clean_one(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", ": the file is empty"),
        ("NAME: alone", ", line 1: EDGE_WEIGHT_TYPE is missing"),
        ("1,2\n3,4", ", line 1: expected a TSPLIB keyword"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], ": cannot be read"),
        (CLEAN.replace("TSP", "CVRP\nCAPACITY: 9"), ", line 2: TYPE 'CVRP' is not supported"),
        (CLEAN.replace("EUC_2D", "XRAY1"), ", line 4: EDGE_WEIGHT_TYPE 'XRAY1' is not"),
        (CLEAN.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), ", line 9: FIXED_EDGES are not"),
        (CLEAN.replace("EOF", "DEPOT_SECTION"), ", line 9: DEPOT_SECTION is not a keyword"),
        (CLEAN.replace("EOF", "DIMENSION: 3"), ", line 9: DIMENSION is given twice"),
        (CLEAN.replace("EOF", "EDGE_WEIGHT_SECTION"), ", line 9: EDGE_WEIGHT_SECTION needs"),
        (CLEAN.replace("DIMENSION: 3\n", ""), ", line 8: DIMENSION is missing"),
        (CLEAN.split("NODE")[0], ", line 4: NODE_COORD_SECTION is missing"),
        (CLEAN.replace(": 3", ": 4"), ", line 5: DIMENSION is 4, but NODE_COORD_SECTION has 3"),
        (CLEAN.replace(": 3", ": many"), ", line 3: DIMENSION must be from 1 to 100000"),
        (CLEAN.replace(": 3", ": 100001"), ", line 3: DIMENSION must be from 1 to 100000"),
        (CLEAN.replace("2.5", "NaN"), ", line 8: 'NaN' is not a finite number"),
        (CLEAN.replace("2.5", "2,5"), ", line 8: '2,5' is not a number"),
        (CLEAN.replace("2.5", "1e99"), ", line 8: a coordinate must be within"),
        (CLEAN.replace(" 2.5", ""), ", line 8: expected a city's id and 2 coordinates"),
        (CLEAN.replace("3 0 2.5", "2 0 0"), ", line 8: city 2 is given twice"),
        (CLEAN.replace("1 0 0", "0 0 0"), ", line 6: a city's id must be from 1 to 3"),
        (EXPLICIT.format(3, "UPPER_ROW", "1 2"), ", line 5: UPPER_ROW of DIMENSION 3 needs 3"),
        (EXPLICIT.format(3, "UPPER_ROW", "1 2\n-3"), ", line 7: a distance must be from 0"),
        (EXPLICIT.format(3, "UPPER_ROW", "1 2\ninf"), ", line 7: 'inf' is not a finite"),
        (EXPLICIT.format(10_001, "UPPER_ROW", ""), ", line 2: DIMENSION must be from 1 to 10000"),
    ],
    ids=lambda value: value[:40] if str(value).startswith((",", ":")) else "",
)
def test_a_bad_file_is_refused_with_its_line(read, content, cause):
    with pytest.raises(PlygroundError, match=re.escape(f"cities.tsp{cause}")):
        read(content)


def test_ids_may_count_from_zero(read):
    header = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    assert read(f"{header}0 0 0\n2 30 40\n1 30 0") == read(f"{header}1 0 0\n2 30 0\n3 30 40")


def test_rounding_that_erases_the_distances_stays_but_is_remarked_on(read, recwarn):
    header = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
    read(f"{header}1 0 0\n2 1 0\n3 1 1")
    read(f"{header}1 0.5 0\n2 100.5 0\n3 100 100")
    assert not recwarn
    with pytest.warns(UserWarning, match="EUC_2D rounds every distance to a whole number"):
        assert not read(f"{header}1 0.1 0.1\n2 0.3 0.2\n3 0.2 0.4").matrix().any()


def test_a_path_is_part_of_the_spec_but_the_cities_decide_equality(tmp_path):
    path = tmp_path / "a, b.tsp"
    path.write_text(CLEAN)
    game = make_game("tsp", instance=path)
    assert make_game(game.spec) == game
    path.write_text(CLEAN.replace("3 4", "3 5"))
    assert make_game(game.spec) != game


@pytest.mark.reference_data
def test_every_public_instance_loads_and_each_optimal_tour_has_its_length(reference_data):
    folder = reference_data / "tsplib"
    optima = dict(re.findall(r"(\w+) *: *(\d+)", (folder / "optima_tsp.txt").read_text()))
    measured = 0
    for path in folder.glob("*.*tsp"):
        if path.stem == "linhp318":
            with pytest.raises(PlygroundError, match="FIXED_EDGES"):
                read_tsplib(path)
            continue
        instance = read_tsplib(path)
        assert instance.is_symmetric == (path.suffix == ".tsp")
        if (tour_path := path.with_suffix(".opt.tour")).exists():
            tour = read_tour(tour_path, instance.cities)
            assert instance.tour_length(tour) == int(optima[path.stem])
            measured += 1
    assert measured == len(list(folder.glob("*.opt.tour"))) > 0
