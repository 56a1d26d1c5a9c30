"""Which columns are coordinates, what kind they are, and which column holds the names."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.cli.main import main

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
        table("name,lat,lon", "{name},{north},{east}"),
        table("name,lat,lon", "{name},{lat}°,{lon} °"),
        table('No,Stop,"Lat, Long",Parcels', '{n},{name},"{lat}, {lon}",3'),
        table("name,Coordinates", "{name},{north} {east}"),
        table("", "{name},{east},{north}"),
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
    ("content", "read_as"),
    [
        (table("No,Stop,Coordinates,Parcels", '{n},{name},"{lat}, {lon}",7'), "lat,lon"),
        (table("No,Stop,Area,Where,Note", '{n},{name},North,"{lat}, {lon}",'), "lat/lon"),
        (table("", '{n},{name},"({lat},{lon})",7'), "Lat, Lon"),
        (table("WKT,name", "POINT ({lon} {lat}),{name}"), "lon,lat"),
        (table("name;position", "{name};{lon} {lat}"), "lon,lat"),
        (table("", "{name},{lat},{lon}"), "lat,lon"),
        (table("name,V1,V2", "{name},{lon},{lat}"), "lon,lat"),
        (table("name,people,Up North,b", "{name},{n}5,{lat},{lon}"), "lat=up north,lon=B"),
        (table("name,people,a,b", "{name},{n}5,{lat},{lon}"), "lon=4,lat=3"),
        (table("", "{name},{lat},{n}5,{lon}"), "lat=2,lon=4"),
        (table("name,x,y,lon,lat", "{name},{n},7,{lon},{lat}"), "lat,lon"),
        (table("name,lat,lat,lon,lon", "{name},{lat},0,{lon},0"), "lat=2,lon=4"),
        (table("", "{name},{lon}°,{lat}°"), "lon,lat"),
    ],
    ids=range(13),
)
def test_a_doubt_stops_the_reader_until_the_user_settles_it(read, content, read_as):
    with pytest.raises(PlygroundError, match="say --read-as"):
        read(content)
    assert_on_the_globe(read(content, read_as))


def test_read_as_is_a_flag_a_keyword_and_an_option_of_the_game(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("north.csv").write_text(NORDIC.partition("\n")[2])
    main(["tour", "north.csv", "--read-as", "lat,lon"])
    assert "length 3441.8" in capsys.readouterr().out
    assert round(plyground.solve_tour("north.csv", read_as="lat,lon").length, 1) == 3441.8
    game = plyground.make_game("tsp:instance=north.csv,read_as=lat/lon")
    assert plyground.make_game(game.spec) == game
    assert game != plyground.make_game("tsp", instance="north.csv", read_as="x,y")


@pytest.mark.parametrize("read_as", ["lat", "x,lat", "x=1,y", "x,x,y", "x=a,y=b", "x,y,z", "set"])
def test_a_read_as_that_does_not_fit_is_refused(read, read_as):
    with pytest.raises(PlygroundError):
        read(NORDIC, read_as)


def test_a_tour_of_the_north_is_measured_in_kilometres(read):
    assert round(plyground.solve_tour(read(NORDIC)).length, 1) == 3441.8


@pytest.mark.parametrize(
    ("header", "row", "read_as"),
    [
        ("name,px,py", "{name},{lat},{lon}", None),
        ("name,POINT_X,POINT_Y,people", "{name},{lat},{lon},{n}5", None),
        ('name,"x, y"', '{name},"({lat}, {lon})"', None),
        ("x (longitudinal),y (lateral)", "{lat},{lon}", None),
        ("name,x,y,lat,lon", "{name},{lat},{lon},1,2", "x,y"),
        ("name,first,second", "{name},{lat:.4f},{lon:.4f}", "x,y"),
        ("The three stops of today", "{name} {lat} {lon}", "x,y"),
        (",0,1", "{n},{lat},{lon}", "x,y"),
        ("name,lon,lat", "{name},{lat},{lon}", "x,y"),
    ],
)
def test_other_titles_for_a_plane(read, header, row, read_as):
    assert read(table(header, row), read_as).points.tolist() == list(map(list, PLACES.values()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            table("No,name,rating,reviews,address", "{n},{name},4.{n},{n}57,{n}2 Mill Road"),
            "line 1: its titles name no coordinates; the columns are 'No', ",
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
        ("A,B,7,12\nA,C,3,6\nB,C,9,14", "line 1: columns 3 and 4 hold the only numbers"),
        (table("", "{n},{name},{n}57"), "may be no coordinates"),
        (table("name,lon,lat", "{name},{lat},{lon}"), "line 4: a latitude must be from -90 to 90"),
        (NORDIC.replace("63.43", "6343"), "line 3: a latitude must be from -90 to 90, not 6343"),
        ("lat,lon\n5000,3000\n5003,3004", "If the points lie on a plane: say --read-as x,y"),
        ("59.91,10.75\n60.39,5.32\n63.8,20.26", "may be degrees"),
        ("name,lat,lon\nA,,10\nB,-12,-77\nC,-18,178\nD,67,14", "line 2: a coordinate is missing"),
        ("lon,lat\n59°N,10°E", "is no longitude"),
        ("0,1\n0.5,0.25\n0.75,0.5", "may be a header"),
        ('name,latlon\nA,"1.5, 2.5"\nB,unknown', "line 3: 'unknown' is no pair of numbers"),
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


def test_an_empty_file_gets_no_second_complaint(read, caplog):
    with pytest.raises(PlygroundError, match="the file is empty"):
        read("")
    assert not caplog.records
