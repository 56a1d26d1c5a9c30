"""Matrices of distances, as spreadsheets and programs save them."""

import re

import numpy as np
import pytest

from plyground import PlygroundError

pytestmark = pytest.mark.filterwarnings("error::plyground.support.errors.PlygroundWarning")

MATRIX = [[0, 7, 3, 8], [7, 0, 9, 5], [3, 9, 0, 4], [8, 5, 4, 0]]
NAMES = list("ABCD")
LABELLED = ",A,B,C,D\nA,0,7,3,8\nB,7,0,9,5\nC,3,9,0,4\nD,8,5,4,0\n"
BARE = "0,7,3,8\n7,0,9,5\n3,9,0,4\n8,5,4,0\n"


@pytest.mark.parametrize("diagonal", ["0", "", "-1", "-", "x", "inf", "NA", "9999", "0.0"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_diagonal_may_hold_anything(read, diagonal, delimiter):
    for content, names in ((LABELLED, NAMES), (BARE, None)):
        instance = read(content.replace("0", diagonal).replace(",", delimiter))
        assert (instance.matrix().tolist(), instance.city_names) == (MATRIX, names)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (f"From / to{LABELLED}", NAMES),
        (f"Distances in km, 2024\n\n{LABELLED}\nSource: the atlas\n", NAMES),
        ("".join(f",{line}\n" for line in LABELLED.split()), NAMES),
        (LABELLED.replace(",", "  "), NAMES),
        (LABELLED.replace(",A,B,C,D", ",Al,Br,Co,De"), NAMES),
        (LABELLED.replace(",A,B,C,D", ",Al,B,C,D"), NAMES),
        (LABELLED.replace(",A,B,C,D\n", ""), NAMES),
        (LABELLED.translate(str.maketrans("ABCD", "WXYZ")), list("WXYZ")),
        (LABELLED.translate(str.maketrans("ABCD", "0123")), list("0123")),
        (LABELLED.translate(str.maketrans("ABCD", "5271")), list("5271")),
        (LABELLED.translate(str.maketrans("ABCD,", "5271 ")), list("5271")),
        (f"A,B,C,D\n{BARE}", NAMES),
        (f"0,1,2,3\n{BARE}", list("0123")),
        (f"4\n{BARE.replace(',', ' ')}", None),
        (",d,C,B,A\nA,8,3,7,0\nB,5,9,0,7\nC,4,0,9,3\nD,0,4,5,8", NAMES),
        (",A,B,C,D,Total\nA,,7,3,8,18\nB,7,,9,5,21\nC,3,9,,4,16\nD,8,5,4,,17\nTotal,18,21", NAMES),
        (",A,B,C,D\nA,0,7,3,8\nB,,0,9,5\nC,,,0,4\nD,,,,0", NAMES),
        (",A,B,C,D\nA,,7,3,8\nB,,,9,5\nC,,,,4\nD,,,,", NAMES),
        (",A,B,C,D\nA,0,7,3,8\nB,0,0,9,5\nC,0,0,0,4\nD,0,0,0,0", NAMES),
        (",A,B,C,D\nA,-,-,-,-\nB,7,-,-,-\nC,3,9,-,-\nD,8,5,4,-", NAMES),
        (",A,B,C,D\nA\nB,7\nC,3,9\nD,8,5,4", NAMES),
        (",A,B,C\nB,7\nC,3,9\nD,8,5,4", NAMES),
        (",B,C,D\nA,7,3,8\nB,,9,5\nC,,,4", NAMES),
        (",1,2,3\n2,7\n3,3,9\n4,8,5,4", list("1234")),
        ("A B C D\nA 0 7 3 8\nB 0 9 5\nC 0 4\nD 0", NAMES),
        ("A\nB,7\nC,3,9\nD,8,5,4", NAMES),
        ("A\n7,B\n3,9,C\n8,5,4,D", NAMES),
        ("A,7,3,8\n7,B,9,5\n3,9,C,4\n8,5,4,D", NAMES),
        ("A,7,3,8\n,B,9,5\n,,C,4\n,,,D", NAMES),
        (LABELLED.replace(",A,B,C,D\n", "") + "Total,18,21,16,17", NAMES),
        (LABELLED.translate(str.maketrans("ABCD", "5271")) + "Sum,18,21,16,17", list("5271")),
        ("Survey,2024\n1,99,7,3,8\n2,7,99,9,5\n3,3,9,99,4\n4,8,5,4,99", list("1234")),
        ("0\n7,0\n3,9,0\n8,5,4,0", None),
        ("My towns\n1,0\n2,7,0\n3,3,9,0\n4,8,5,4,0", list("1234")),
        (f"Y,B,X,D\n{BARE}", list("YBXD")),
        ("7\n3,9\n8,5,4", None),
        ("0,1,2,3\n0\n7,0\n3,9,0\n8,5,4,0", list("0123")),
        ("0\n1,7\n2,3,9\n3,8,5,4", list("0123")),
        (",50,20,70,10\n50,,7,3,8\n20,,,9,5\n70,,,,4\n10", ["50", "20", "70", "10"]),
        (re.sub("([A-D])", r"\1 1", LABELLED).replace(",", "\t"), [f"{n} 1" for n in NAMES]),
        (",7,3,8\n,,9,5\n,,,4\n,,,", None),
        ("7 3 8\n9 5\n4", None),
        ("0 7 3 8\n0 9 5\n0 4\n0", None),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_every_layout_gives_the_same_matrix(read, content, names):
    instance = read(content)
    assert (instance.matrix().tolist(), instance.city_names) == (MATRIX, names)


def test_rows_are_origins_and_numbers_may_have_a_decimal_comma(read):
    content = ";A;B;C\nA;0;1,5;1.200\nB;2;0;3\nC;4;5;0"
    assert read(content).matrix().tolist() == [[0, 1.5, 1200], [2, 0, 3], [4, 5, 0]]
    assert read(",A,B\nA,0,5\nB,6,0").matrix().tolist() == [[0, 5], [6, 0]]


def test_cities_on_a_line_are_not_taken_for_numbered_labels(read):
    assert read("0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0").cities == 4


@pytest.mark.parametrize(
    "content",
    [
        "0,0,0\n1,3,0\n2,0,4",
        "A,0,0\nB,3,0\nC,0,4",
        ",0,0\n,3,0\n,0,4",
        "id,x,y\n1,0,0\n2,3,0\n3,0,4",
    ],
)
def test_three_numbered_points_are_no_matrix(read, content):
    assert read(content).points.tolist() == [[0, 0], [3, 0], [0, 4]]


def test_labels_are_whole_numbers_however_they_are_written(read):
    assert read(",1.5,3\n1.5,0,9\n3,9,0").cities == 3
    assert read(",0,1e0\n0.0,0.0,7.0\n1.0,7.0,0.0").matrix().tolist() == [[0, 7], [7, 0]]


def test_a_square_table_of_text_is_no_matrix(read):
    rows = (f'{n},Stop {n},"51.50{n}, 4.142",{7 * n}' for n in range(1, 5))
    assert read("\n".join(['No,Stop,"Lat, Lon",Parcels', *rows])).points.shape == (4, 2)


def test_what_numpy_saves(read, tmp_path):
    matrix = np.random.default_rng(0).random((120, 120)) * (1 - np.eye(120))
    np.savetxt(tmp_path / "saved", matrix)
    assert (read((tmp_path / "saved").read_text()).matrix() == matrix).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (",A,B,C,D\nA,,7,3,8\nB,4,,9,5\nC,2,6,,4\nD,5,3,2,", "km and miles"),
        (",A,B,C,D\nA,0,3,0,5\nB,3,0,6,0\nC,0,6,0,8\nD,5,0,8,0", "a leg of no length"),
        (",11,25,40\n11,,7,3\n25,7,,9\n40,3,9,", "distances or ids"),
        (",40,11,25\n40,,7,3\n11,7,,9\n25,3,9,", "distances or ids"),
        (",7,4,8\n7,,6.5,5.5\n4,6.5,,4.5\n8,5.5,4.5,", "distances or ids"),
        ("5,7,3,8\n7,1,9,5\n3,2,6,4\n8,5,4,2", "cannot tell which columns"),
    ],
    ids=range(6),
)
def test_a_doubtful_matrix_is_read_only_when_the_user_says_so(read, content, cause):
    with pytest.raises(PlygroundError, match=f"{cause}.* --read-as .*matrix"):
        read(content)
    assert read(content, "matrix").cities == 4


@pytest.mark.parametrize("name", ["Sum", "Total", "Mean", "# 12 High St"])
@pytest.mark.parametrize("town", NAMES)
@pytest.mark.parametrize("has_totals", [False, True])
def test_a_town_is_kept_whatever_its_name_and_real_totals_are_not(read, name, town, has_totals):
    names = [name if each == town else each for each in NAMES]
    rows = [["", *names], *([each, *row] for each, row in zip(names, MATRIX, strict=True))]
    if has_totals:
        sums = np.sum(MATRIX, axis=0)
        rows = [[*row, total] for row, total in zip(rows, ["Grand total", *sums], strict=True)]
        rows += [["Grand total", *sums, sums.sum()], ["Average", *sums / 4]]
    instance = read("\n".join(",".join(map(str, row)) for row in rows))
    assert (instance.matrix().tolist(), instance.city_names) == (MATRIX, names)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LABELLED.replace("B,7,0,9", "B,7,0,"), "line 3: the distance from B to C is missing"),
        (LABELLED.replace("B,7,0,9", "B,7,0,-1"), "line 3: the distance from B to C must be"),
        (BARE.replace("7,0,9", "7,0,inf"), "line 2: the distance from 2 to 3 must be"),
        (LABELLED.replace("9,5", "9 km,5"), "line 3: '9 km' is not a number"),
        (LABELLED.replace("9,5", "9,5,5"), "line 3: expected 4 distances, not 5"),
        (LABELLED.replace("D,8,5,4,0\n", ""), "the distance from D to A is missing"),
        (("0," * 3002 + "\n") * 3002, "at most 3000 cities"),
    ],
    ids=lambda value: "" if "\n" in value else value[:40],
)
def test_a_bad_matrix_is_refused_with_its_line(read, content, cause):
    with pytest.raises(PlygroundError, match=re.escape(cause)):
        read(content)


def test_a_corner_says_that_numbers_are_ids(read):
    assert read("id,11,25,40\n11,,7,3\n25,7,,9\n40,3,9,").city_names == ["11", "25", "40"]


def test_cities_that_are_lettered_x_and_y_are_no_axes(read):
    instance = read("W,X,Y,Z\n0,3,4,5\n3,0,6,7\n4,6,0,8\n5,7,8,0")
    assert (list(instance.city_names), instance.tour_length(range(4))) == (list("WXYZ"), 22)


def test_a_point_that_may_set_off_thousands_is_refused(read):
    with pytest.raises(PlygroundError, match="may mark decimals or thousands"):
        read(";A;B;C\nA;0;2.790;790\nB;2.790;0;2.015\nC;790;2.015;0")


def test_two_cities_may_share_a_spot(read):
    assert read(",A,B,C,D\nA,0,0,4,5\nB,0,0,4,5\nC,4,4,0,8\nD,5,5,8,0").matrix()[0, 1] == 0
