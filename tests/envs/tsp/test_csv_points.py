"""CSV files of points, as people and spreadsheets save them."""

import gzip
import re

import pytest

from plyground import PlygroundError
from plyground.envs.tsp.game import load_instance

POINTS = [[0.5, 1200.25], [-3, 4], [7, 9.125]]
NAMES = ["Åre", "New Bath", "Ely"]
BARE = "0.5,1200.25\n-3,4\n7,9.125\n"
NAMED = "Åre,0.5,1200.25\nNew Bath,-3,4\nEly,7,9.125\n"
CLEAN = f"name,x,y\n{NAMED}"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (CLEAN, NAMES),
        (NAMED, NAMES),
        (BARE, None),
        (f"east,north\n{BARE}", None),
        (f"# x y\n# 3 4\n{BARE.replace(',', '  ')}", None),
        (BARE.replace(",", " ").replace(".", ","), None),
        (BARE.replace(",", ";").replace(".", ","), None),
        ("1,0.5,1200.25\n2,-3,4\n3,7,9.125", ["1", "2", "3"]),
        (",x,y\n0,0.5,1200.25\n1,-3,4\n2,7,9.125", None),
        ("Y,X,People,City\n1200.25,0.5,1,Åre\n4,-3,2,New Bath\n9.125,7,3,Ely", NAMES),
        (GERMAN, NAMES),
        (GERMAN.replace("1200", "1.200"), NAMES),
        (GERMAN.replace("1200", "1\xa0200").replace("-", "\u2212"), NAMES),
        (f"sep=;\nStops, 2024;;\n;;\n{GERMAN}", NAMES),
        (f"Three stops\n\n{NAMED}", NAMES),
        (CLEAN.replace("1200.25", '"1,200.25"'), NAMES),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), NAMES),
        (CLEAN.replace(",", "\t").encode("utf-16"), NAMES),
        (CLEAN.encode("cp1252"), NAMES),
        (gzip.compress(CLEAN.encode(), mtime=0), NAMES),
        (CLEAN.replace(",", " , ").replace("\n", ",,\n\n"), NAMES),
        (CLEAN.replace("x,y\n", "X (km),Y_coord\n,km,km\n"), NAMES),
        (f"{CLEAN}name,x,y\nTotal,4.5,1213.375\n", NAMES),
        (f"{CLEAN}Total,,\n", NAMES),
        (f"{CLEAN}Sum:,4.5,1213.4\nMean,1.50,404.46\n", NAMES),
        (f"{CLEAN},4.5,1213.375\n", NAMES),
        (CLEAN.replace("Ely", "Subtotal,-2.5,1204.25\nEly") + "Total,,1213.375", NAMES),
        (CLEAN.replace("Åre", "Total,4.5,1213.375\nÅre"), NAMES),
        (f"x,y\n{BARE}Total,1213.375", None),
        (f"# bounds: 0,0,9,2000\n{NAMED}# checked, twice\n", NAMES),
        (f"3\n{BARE}", None),
        (f"# x y\n{BARE.replace(',', ' ')}# the end of the data\n", None),
        ("#,x,y,note\n1,0.5,1200.25\n2,-3,4\n3,7,9.125\n", None),
        ("#\tx\ty\tnote\n1\t0.5\t1200.25\t\n2\t-3\t4\t\n3\t7\t9.125\t\n", None),
        (CLEAN.replace("New Bath", '"New\n""Bath"""'), ["Åre", 'New\n"Bath"', "Ely"]),
    ],
    ids=lambda _: "",
)
def test_every_spelling_gives_the_same_points(read, content, names):
    instance = read(content)
    assert (instance.points.tolist(), instance.city_names) == (POINTS, names)


@pytest.mark.parametrize(
    "name", ["Total", "Sum:", "Mean", "Grand total", "# 12 High St", "#4", "x"]
)
@pytest.mark.parametrize("header", ["name,x,y\n", ""])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_city_is_never_dropped_for_its_name(read, name, header, separator):
    for city in NAMES:
        instance = read((header + NAMED).replace(city, name).replace(",", separator))
        assert instance.points.tolist() == POINTS
        assert instance.city_names == [name if each == city else each for each in NAMES]


@pytest.mark.parametrize("name", ["depots.txt", "depots.tsp"])
@pytest.mark.parametrize(
    "comment", ["# four depots", "#four small depots", "# id x y", "# x y", "# 4 2", "Four depots"]
)
def test_a_comment_is_no_header_whatever_the_file_is_called(tmp_path, name, comment):
    (tmp_path / name).write_text(f"{comment}\n1 0.0 0.0\n2 30.0 0.0\n3 30.0 40.0\n4 0.0 40.0")
    assert load_instance(tmp_path / name).tour_length(range(4)) == 140


def test_distances_are_not_rounded_and_a_z_counts(read):
    assert read("0,0\n1,1").matrix()[0, 1] == 2**0.5
    assert read("x,y,z\n0,0,0\n2,3,6").matrix()[0, 1] == 7
    assert read("3,4").cities == read("1\n3,4").cities == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", ": the file is empty"),
        ("x,y\n", ", line 1: there are no cities below the header"),
        ("some words\nand more", ", line 1: expected TSPLIB keywords, a matrix, or rows"),
        (CLEAN.replace("-3", "NaN"), ", line 3: a coordinate is missing"),
        (BARE.replace("0.5", "-inf"), ", line 1: a coordinate must be within"),
        (BARE.replace("0.5", "O.5"), ", line 1: 'O.5' is not a number"),
        (BARE.replace("-3", "#DIV/0!"), ", line 2: '#DIV/0!' is not a number"),
        (CLEAN.replace("-3", ""), ", line 3: a coordinate is missing"),
        (CLEAN.replace("-3", "1e99"), ", line 3: a coordinate must be within"),
        (CLEAN.replace("0.5", "0,5"), ", line 2: expected 3 cells, not 4"),
        ("id,x,y\n1,0,0\n# 2,3,4\n3,5,6", ", line 3: this may be a city or a comment"),
        ("5,1,2\n9,3,4\n2,5,6", ", line 1: cannot tell which columns"),
        ('x,y\n"1,234",5\n6,7', ", line 2: the ',' in '1,234' may mark decimals or thousands"),
        ("0,0\n" * 100_001, ", line 100001: the limit is 100000 cities"),
        ('x,y,name\n1,2,"Mill\n3,4,B\n5,6,C\n', ", line 2: a quote that opens here is not closed"),
        ('x,y,name\n0,0,A\n1,2,"B\n3,4,"C"\n5,6,D', ", line 3: a quote that opens here"),
        (b"PK\x03\x04rest", ": this is a workbook"),
        ("TYPE: CVRP\nEDGE_WEIGHT_TYPE: EUC_2D", ", line 1: TYPE 'CVRP' is not supported"),
    ],
    ids=lambda value: value[:40] if str(value).startswith((",", ":")) else "",
)
def test_a_bad_file_is_refused_with_its_line(read, content, cause):
    with pytest.raises(PlygroundError, match=re.escape(f"cities.csv{cause}")):
        read(content)
