import numpy as np
import pandas as pd
import pytest

import gpulab
from gpulab.recursion import RTree, read_csv

POINTS = [[-0.5, 51.25], [139.75, 35.5]]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "points.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_csv(path, **options).to_numpy().tolist()

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n-0.5,51.25\n139.75,35.5",
        "Latitude;Longitude\r\n51,25;-0,5\r\n35,5;139,75\r\n",
        "\ufefflat,lon\n\n51.25,-0.5\n,\n35.5,139.75\n\n",
        'Airports, by size\n\nname,LAT,lng\n"London, UK",51.25,-0.5\n"To\nkyo",35.5,139.75\n',
        'lon,lat\n"-0,5","51,25"\n"139,75","35,5"\n',
        "lon (°E)\tlat (°N)\n−0.5°\t51.25°\n139.75°\t35.5°\n".encode("utf-16"),
        "name;x;y\nZürich;-0,5;51,25\nTokio;139,75;35,5\n".encode("cp1252"),
        "-0.5,51.25\n139.75,35.5\n",
        "```\nx,y\n-0.5,51.25\n# a remark\nx,y\n\uff1139.75,35.5\n```\n",
        "name,x,y\na,-0.5,51.25\nb,139.75,35.5\nTotal,139.25,86.75\n",
        "Cities, lat, lon\nname,lon,lat\na,-0.5,51.25\nb,139.75,35.5\n",
        "# x,y\nx,y\n-0.5,51.25\n# moved, see below\n# 1,2\n139.75,35.5\n",
        "name,x,y\n# 1,-0.5,51.25\n# one, two, three, four\n#2,139.75,35.5\n",
        "\ufeffx,y\n-0.5,51.25\n\ufeffx,y\n139.75,35.5\n",
        "x,y\n-0.5,51.25\n139.75,35.5".encode("utf-32"),
        "name,x,y\nShell,-0.5,51.25\nTotal,139.75,35.5\n",
    ],
)
def test_every_spelling_gives_the_same_points(read, content):
    assert read(content) == POINTS


def test_boxes_and_three_dimensions(read):
    assert read("max_y,min_y,max_x,min_x\n4,2,3,1\n") == [[1, 2, 3, 4]]
    assert read("z;y;x\n1.234,5;2;3\n") == [[3, 2, 1234.5]]
    assert read("x,y\n") == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("x;y\n1.234;5\n", r"line 2: '1.234' in column 'x' may have .*decimal="),
        ("lat,y,lon\n1,2,3\n", "'lat' and 'y' could each be y"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 fields"),
        ("x;y\n1,5;2.5\n", "line 2, column 'y'.* decimal mark"),
        ("x,y\n1,2\n3,\n", "line 3, column 'y' is empty"),
        ("x,y\nNaN,2\n", "line 2, column 'x': 'NaN'"),
        ('n,x,y\n"a,1,2\nb,3,4\n', "line 2: a quote is never closed"),
        ("a,b,c\n1,2,3\n", "no header names x and y.* a, b, c"),
        (b"PK\x03\x04\0\0", "not a text file"),
        ("", "no rows"),
        ('"Title\nx,y\n1,2\n', "line 1: a quote is never closed"),
        ("x,y\n1e999,2\n", "line 2, column 'x': '1e999' is not a finite"),
        ("x,y\n1,2\n#N/A,\n", "line 3, column 'x': '#N/A'"),
        ("name,x,y\n# 1,,2\n", "line 2, column 'x' is empty"),
    ],
)
def test_doubt_and_damage_are_named(read, content, complaint):
    with pytest.raises(gpulab.InputError, match=complaint):
        read(content)


def test_options_settle_a_doubt(read):
    assert read("x;y\n1.234;5\n", decimal=",") == [[1234, 5]]
    assert read("a,b,c\n1,2,3\n", columns=["c", "a"]) == [[3, 1]]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", ","), (",", ",")])
def test_random_numbers_come_back_exactly(read, sep, decimal):
    random = np.random.default_rng(0)
    points = random.normal(size=(200, 2)) * 10.0 ** random.integers(-8, 20, (200, 2))
    text = pd.DataFrame(points, columns=["x", "y"]).to_csv(sep=sep, decimal=decimal)
    assert read(text) == points.tolist()


def test_columns_must_be_names_of_one_column_each(read):
    with pytest.raises(gpulab.InputError, match="several columns are called 'a'"):
        read("a,a,b\n1,2,3\n", columns=["a", "b"])
    with pytest.raises(gpulab.ArgumentError, match="columns must name"):
        read("a,b\n1,2\n", columns=[0, 1])
    with pytest.raises(gpulab.ArgumentError, match="path must be"):
        read_csv(None)


@pytest.mark.parametrize("names", [["lat", "longitud"], ["id", "x"]])
def test_two_columns_are_not_taken_in_order_against_their_names(names):
    with pytest.raises(gpulab.InputError, match="no columns named"):
        RTree(pd.DataFrame(POINTS, columns=names))
