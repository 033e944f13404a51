import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import gpulab
from gpulab.dispatch import Graph

EDGES = [[0, 1], [0, 3], [2, 1], [3, 2]]
BANNER = "%%MatrixMarket matrix coordinate pattern general\n"


def read(tmp_path, content, name="graph.txt", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Graph.read(path, **options)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ", ", ";", "   "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separators_line_ends_comments_and_bases_read_alike(first, separator, end, tmp_path):
    rows = [f"{a + first}{separator}{b + first}" for a, b in EDGES]
    lines = ["# 4 nodes", "% 4 4", rows[0], "", rows[1] + " # why not", *rows[2:]]
    graph = read(tmp_path, end.join(lines))
    assert (graph.vertices, graph.edges.tolist()) == (4, EDGES)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffsource,target,weight\n0,1,.5\n0,3,1\n2,1,2\n3,2,1e3\n,,\n",
        "My graph\nTarget;Source\n1;0\n3;0\n1;2\n2;3\n",
        ",a,b\n0,0,1\n1,0,3\n2,2,1\n3,3,2\n",
        '"from node","to node"\n"0","1"\n"0","3"\n"2","1"\n"3","2"',
        "0 1 {}\n0 3 {'weight': 2}\n2 1 {}\n3 2 {}\n0 1 {}",
        "0;1;0,5\n0;3;1\n2;1;1,25\n3;2;2",
        '0,1,\n0,3,"1,250"\n2,1,#N/A\n3,2,2',
        "0.0 1.0\n0 3.000e+00\n2 1\n3 2",
        "0\t1\r\n0\t3\r\n2\t1\r\n3\t2\r\n".encode("utf-16"),
        "# caf\xe9\n0 1\n0 3\n2 1\n3 2".encode("latin-1"),
        gzip.compress(b"0 1\n0 3\n2 1\n3 2", mtime=0),
        BANNER + "% a comment\r\n4 4 4\r\n1 2\r\n1 4\r\n3 2\r\n4 3\r\n",
    ],
)
def test_files_as_other_programs_write_them(content, tmp_path):
    assert read(tmp_path, content).edges.tolist() == EDGES


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_files_read_as_scipy_reads_them(symmetry, tmp_path):
    dense = np.random.default_rng(0).random((30, 30)) < 0.03
    matrix = scipy.sparse.coo_array((dense | dense.T if symmetry == "symmetric" else dense) * 1.5)
    scipy.io.mmwrite(tmp_path / "graph.mtx", matrix, symmetry=symmetry)
    graph = Graph.read(tmp_path / "graph.mtx")
    assert (graph.vertices, graph.edges.tolist()) == (30, np.argwhere(matrix.toarray()).tolist())


def test_first_id_settles_a_file_without_a_vertex_0(tmp_path):
    assert read(tmp_path, "1 2", first_id=0).edges.tolist() == [[1, 2]]
    with pytest.raises(gpulab.InputError, match="line 2: a vertex below first_id=1"):
        read(tmp_path, "1 2\n0 1", first_id=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# c\r\n0 1\r\n2\r\n", "graph.txt, line 3: expected two vertices.*'2'"),
        ("0 x\n0 1", "line 1"),
        ("0 1\na b", "line 2"),
        ("0 1\n1 -2", "line 2"),
        ("0 1\n1 2.5", "line 2"),
        ("0 1\n1.000 2", "line 2"),
        ("0,1\n1,,2", "line 2"),
        ("1,204;2,305", "line 1: expected two vertices"),
        ('"1,204",7', "line 1: expected two vertices"),
        ("0 1\n1 22 3", "line 2: 3 fields, but line 1 has 2"),
        ("0 1\n1 900000000", "line 2: this makes 900,000,001 vertices"),
        ("# nothing", "no edges"),
        (b"\x1f\x8bbroken", "cannot read"),
        (BANNER, "ends before"),
        (BANNER + "2 3 1\n1 1", "line 2: a graph needs a square"),
        (BANNER + "2 2 2\n1 1", "line 2: 2 entries are announced, but 1 follow"),
        (BANNER + "2 2 1\n0 1", "line 3: rows and columns run from 1 to 2"),
        ("%%MatrixMarket matrix array real general\n1 1\n1", "line 1"),
    ],
)
def test_a_broken_line_is_named(content, message, tmp_path):
    with pytest.raises(gpulab.InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(gpulab.InputError, match=r"cannot read .*absent"):
        Graph.read(tmp_path / "absent")
