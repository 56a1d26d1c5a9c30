import re

import pytest

from plyground import PlygroundError
from plyground.envs.tsp.formats.tour_file import format_tour, read_tour
from tests.conftest import ROOT

STORED = ROOT / "tests" / "formats" / "square.tour"
CLEAN = STORED.read_text()


def read(folder, text):
    (folder / "a.tour").write_bytes(text.encode())
    return read_tour(folder / "a.tour", 4)


def test_the_stored_tour_is_what_is_written_today():
    assert read_tour(STORED, 4) == [0, 2, 1, 3]
    assert format_tour("square.tour", [0, 2, 1, 3], "Length 14,\nby ga with seed 0") == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.lower().replace("\n", "\r\n"),
        CLEAN.replace("DIMENSION : 4\n", "").replace(" : ", ":"),
        "TOUR_SECTION\n0 2 1 3\n-1",
        "TOUR_SECTION: 001 3\n 2   4",
        "TOUR_SECTION\n1 3 2 4 -1\n4 3 2 1 -1\n-1",
    ],
)
def test_a_quirky_tour_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [0, 2, 1, 3]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (": TOUR", ": TSP", "line 3: TYPE must be TOUR"),
        (": 4", ": 5", "line 4: DIMENSION is 5, but the instance has 4"),
        ("TOUR_SECTION\n", "", "line 10: TOUR_SECTION is missing"),
        ("\n3\n", "\n", "line 5: the tour has 3 cities"),
        ("\n3\n", "\n1\n", "line 7: city 1 is visited twice"),
        ("\n3\n", "\n0\n", "line 7: a city's id must be from 1 to 4, not '0'"),
    ],
)
def test_a_bad_tour_is_refused_with_its_line(tmp_path, old, new, cause):
    with pytest.raises(PlygroundError, match=re.escape(f"a.tour, {cause}")):
        read(tmp_path, CLEAN.replace(old, new))
