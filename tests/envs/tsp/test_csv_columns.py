"""Which columns are coordinates, what kind they are, and which column holds the names."""

import math
import re

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.support.errors import PlygroundWarning

pytestmark = pytest.mark.filterwarnings("error::plyground.support.errors.PlygroundWarning")

PLACES = {"Oslo": (59.91, 10.75), "Lima": (-12.05, -77.05), "Suva": (-18.125, 178.425)}
NORDIC = """city,latitude,longitude
Oslo,59.91,10.75
Trondheim,63.43,10.4
Oulu,65.01,25.47
Bodo,67.28,14.4
Ostersund,63.18,14.64
Riga,56.95,24.11
Vaasa,63.1,21.62
"""


def haversine(one, other):
    (lat, lon), (other_lat, other_lon) = np.radians(one), np.radians(other)
    across = math.cos(lat) * math.cos(other_lat) * math.sin((lon - other_lon) / 2) ** 2
    return 2 * 6371 * math.asin(math.sqrt(math.sin((lat - other_lat) / 2) ** 2 + across))


def sexagesimal(degrees, compass):
    minutes, seconds = divmod(round(abs(degrees) * 3600), 60)
    return f"{minutes // 60}°{minutes % 60}\u2032{seconds}\u2033{compass[degrees < 0]}"


def table(header, row):
    lines = [header] if header else []
    for number, (name, (lat, lon)) in enumerate(PLACES.items(), 1):
        north, east = sexagesimal(lat, "NS"), sexagesimal(lon, "EW")
        lines.append(row.format(n=number, name=name, lat=lat, lon=lon, north=north, east=east))
    return "\n".join(lines)


def assert_on_the_globe(instance):
    expected = [[haversine(one, other) for other in PLACES.values()] for one in PLACES.values()]
    assert instance.matrix() == pytest.approx(np.array(expected))
    assert instance.city_names == list(PLACES)


@pytest.mark.parametrize(
    "content",
    [
        table("name,lat,lon", "{name},{lat},{lon}"),
        table("Lng,Latitude (°),City,z", "{lon},{lat},{name},90"),
        table("stop_id,stop_name,stop_lat,stop_lon", "{n},{name},{lat},{lon}"),
        table("site\tdecimalLatitude\tdecimalLongitude", "{name}\t{lat}\t{lon}"),
        table("Ort;Breitengrad;Längengrad", "{name};{lat:.3f};{lon:.3f}").replace(".", ","),
        table("X,Y,name,Latitude,Longitude", "{lon},{lat},{name},{lat},{lon}"),
        table("name,lat,lon", "{name},{north},{east}"),
        table("name,lat,lon", "{name},{lat}°,{lon} °"),
        table("name,Coordinates", "{name},{north} {east}"),
        table('No,Stop,"Lat, Long",Parcels', '{n},{name},"{lat}, {lon}",3'),
        table("name;lonlat", "{name};{lon},{lat}"),
        table("store,opened,town,lat,lon", "{n},{n}/1/62,{name},{lat},{lon}"),
        table("since,status,where,lat,lon", "{n} July 1962,open,{name},{lat},{lon}"),
        table(
            "seen,phone,owner,town,lat,lon", "2020-01-0{n}T10:00Z,(0)55{n},A{n},{name},{lat},{lon}"
        ),
    ],
    ids=lambda content: content.partition("\n")[0],
)
def test_latitudes_and_longitudes_lie_on_the_globe(read, content):
    assert_on_the_globe(read(content))


@pytest.mark.parametrize(
    ("content", "order"),
    [
        (table("No,Stop,Coordinates,Parcels", '{n},{name},"{lat}, {lon}",7'), "latitude and"),
        (table("No,Stop,Area,Where,Note", '{n},{name},North,"{lat}, {lon}",'), "latitude and"),
        (table("", '{n},{name},"({lat},{lon})",7'), "latitude and"),
        (table("WKT,name", "POINT ({lon} {lat}),{name}"), "longitude and"),
        (table("name;position", "{name};{lon} {lat}"), "longitude and"),
    ],
)
def test_one_cell_may_hold_both_and_a_guess_at_their_order_is_said(read, content, order):
    with pytest.warns(PlygroundWarning, match=f"is read as {order}"):
        assert_on_the_globe(read(content))


def test_a_tour_of_the_north_is_measured_in_kilometres(read):
    assert round(plyground.solve_tour(read(NORDIC)).length, 1) == 3441.8


@pytest.mark.parametrize(
    ("header", "row", "warning"),
    [
        ("name,px,py", "{name},{lat},{lon}", None),
        ("name,POINT_X,POINT_Y,people", "{name},{lat},{lon},{n}5", None),
        ("name,x,y,lat,lon", "{name},{lat},{lon},1,2", None),
        ('name,"x, y"', '{name},"({lat}, {lon})"', None),
        ("name,V1,V2", "{name},{lat},{lon}", "the columns 'V1' and 'V2' are read as x and y"),
        ("name,first,second", "{name},{lat:.4f},{lon:.4f}", "'first' and 'second' are read as"),
        ("The three stops of today", "{name} {lat} {lon}", "are read as x and y on a plane"),
        ("", "{name},{lat},{lon}", "if degrees, title them lat and lon"),
        ("x (longitudinal),y (lateral)", "{lat},{lon}", None),
        (",0,1", "{n},{lat},{lon}", "if degrees, title them lat and lon"),
    ],
)
def test_other_titles_for_a_plane(read, recwarn, header, row, warning):
    assert read(table(header, row)).points.tolist() == list(map(list, PLACES.values()))
    assert [warning in str(each.message) for each in recwarn] == ([True] if warning else [])


def test_numbers_that_are_too_large_for_degrees_lie_on_a_plane(read):
    with pytest.warns(PlygroundWarning, match="too large for degrees"):
        assert read("lat,lon\n5000,3000\n5003,3004").matrix()[0, 1] == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            table("No,name,rating,reviews,address", "{n},{name},4.{n},{n}57,{n}2 Mill Road"),
            "line 1: cannot tell which columns are the coordinates; the columns are 'No', 'name', "
            "'rating', 'reviews', 'address': title them x and y, or lat and lon",
        ),
        (table("from,to,km,minutes", "Ely,{name},{n}7,12"), "the columns are 'from', 'to', 'km'"),
        (table("from,to,km", "Ely,{name},{n}7"), "the columns are 'from', 'to', 'km'"),
        (table("#;town;people;area", "{n};{name};{n}00;7"), "the columns are '#', 'town'"),
        (table("town people area", "{name} {n}00 7"), "the columns are 'town', 'people'"),
        (
            table("name,address", "{name},{n} Mill Road 4000 Ely"),
            "the columns are 'name', 'address'",
        ),
        (table("from_lat,from_lon,to_lat,to_lon", "{lat},{lon},1,2"), "several pairs"),
        ("A,B,7,12\nA,C,3,6\nB,C,9,14", "line 1: this is a table of legs"),
        (table("", "{n},{name},{n}57"), "only counts the rows"),
        (table("name,lon,lat", "{name},{lat},{lon}"), "line 4: a latitude must be from -90 to 90"),
        (NORDIC.replace("63.43", "6343"), "line 3: a latitude must be from -90 to 90, not 6343"),
        ('name,gps\nA,"1.5, 2.5"\nB,unknown', "line 3: expected two coordinates, not 'unknown'"),
        ('[{"x": 1, "y": 2}, {"x": 3, "y": 4}]', "this is JSON"),
        ("[\n[1, 2],\n[3, 4]\n]", "this is JSON"),
        ('<?xml version="1.0"?>\n<gpx/>', "this is XML"),
    ],
    ids=lambda value: "" if "\n" in value else value[:40],
)
def test_a_table_of_something_else_is_refused(read, content, cause):
    with pytest.raises(PlygroundError, match=re.escape(cause)):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "X (longitude),Y (latitude)\n-45,45\n90,-22.5",
        "Lat_Y,Long_X\n45,-45\n-22.5,90",
        "lat,ns,lon,ew\n45,N,45,W\n22.5,S,90,E",
        "lat (rad),lon (rad)\n0.78539816,-0.78539816\n-0.39269908,1.57079633",
    ],
)
def test_the_titles_and_the_next_column_say_what_an_angle_is(read, content):
    expected = read("lat,lon\n45,-45\n-22.5,90").tour_length([0, 1])
    assert read(content).tour_length([0, 1]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("Lat (deg),Lat (min),Lon (deg),Lon (min)\n41,5,80,39\n42,52,97,23", "only the first"),
        ("59.91,10.75\n60.39,5.32\n63.83,20.26", "if degrees, title them"),
    ],
)
def test_what_may_be_other_angles_is_remarked_on(read, content, doubt):
    with pytest.warns(PlygroundWarning, match=doubt):
        read(content)


def test_thousands_are_not_the_decimals_of_coordinates(read):
    with pytest.raises(PlygroundError, match="cannot tell which columns"):
        read('city,people,area\nOslo,"709,037","1,454"\nBergen,"291,940","1,464.5"')


def test_an_empty_file_gets_no_second_complaint(read, caplog):
    with pytest.raises(PlygroundError, match="the file is empty"):
        read("")
    assert not caplog.records
