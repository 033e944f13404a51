"""Edge lists and Matrix Market files."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpulab.errors import InputError

MOST_VERTICES = 2**30

_COMMENT = re.compile(r"#|%|//")
_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+")
_COMMA_IN_NUMBER = re.compile(r"(?<=[0-9]),(?=[0-9])")
_ID = re.compile(r"\+?([0-9]{1,18})(?:\.0{1,2})?")  # "1.000" may be a thousand
_DECIMAL = re.compile(r"\+?[0-9]\.[0-9]+[eE]\+?[0-9]{1,2}")  # as numpy.savetxt writes whole numbers
_SOURCES, _TARGETS = {"source", "src", "from"}, {"target", "dst", "dest", "destination", "to"}
_MIRRORED = ("symmetric", "skew-symmetric", "hermitian")


class _Line(NamedTuple):
    file: str
    number: int
    text: str
    fields: list[str]
    cells: int  # with the empty ones at the end, which are no fields

    def broken(self, complaint: str) -> InputError:
        return InputError(f"{self.file}, line {self.number}: {complaint}: {self.text[:80]!r}")

    def ids(self, columns: tuple[int, ...], meaning: str) -> list[int]:
        found = [_id(self.fields[at]) if at < len(self.fields) else None for at in columns]
        if None in found:
            raise self.broken(f"expected {meaning}, as whole numbers from 0")
        return [number for number in found if number is not None]


def read(path: Path, first_id: int | None) -> tuple[NDArray[np.int64], int]:
    """The edges, counted from 0, and the number of vertices."""
    texts = re.split(r"\r\n?|\n", _text(path))
    banner = next((text for text in texts if text.strip()), "").lower().split()
    lines = _data_lines(path.name, texts)
    if banner and banner[0].startswith("%") and banner[0].lstrip("%") == "matrixmarket":
        return _matrix_market(path.name, banner, lines)
    if ".mtx" in path.name.lower():  # its line of sizes would pass for an edge
        raise InputError(f"{path.name}, line 1: expected '%%MatrixMarket matrix coordinate ...'")
    return _edge_list(path.name, list(lines), first_id)


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Only comments and headings can hold more than ASCII, so their encoding does not matter.
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").rstrip("\x1a")


def _data_lines(file: str, texts: list[str]) -> Iterator[_Line]:
    for number, text in enumerate(texts, 1):
        whole = _COMMENT.split(text, maxsplit=1)[0].lstrip()
        if data := _unquoted(whole.rstrip(",;| \t")).strip().rstrip(",;| \t"):
            fields = _SEPARATOR.split(data)
            cells = max(len(fields), *(whole.count(mark) + 1 for mark in ",;|\t"))
            yield _Line(file, number, text, fields, cells)


def _unquoted(text: str) -> str:
    """A comma between digits separates nothing within quotes, or where another mark does that."""
    if "," not in text:
        return text.replace('"', "")
    is_otherwise_separated = any(mark in text for mark in ";|\t")
    return "".join(
        _COMMA_IN_NUMBER.sub("_", part) if is_otherwise_separated or place % 2 else part
        for place, part in enumerate(text.split('"'))
    )


def _id(field: str) -> int | None:
    if whole := _ID.fullmatch(field):
        return int(whole[1])
    if _DECIMAL.fullmatch(field) and (number := float(field)).is_integer() and number < 2**53:
        return int(number)
    return None


def _heading(line: _Line) -> tuple[int, int] | None:
    """The columns of source and target, if the line is a heading."""
    if any(re.match(r"[-+]?\.?\d", field) for field in line.fields):
        return None
    names = [field.lower() for field in line.fields]
    source, target = ([at for at, n in enumerate(names) if n in s] for s in (_SOURCES, _TARGETS))
    if source and target and len(names) > 1 and not _has_spaced_names(line):
        return source[0], target[0]
    return (0, 1) if names[0] else (1, 2)  # pandas leaves its index column without a name


def _has_spaced_names(line: _Line) -> bool:
    """Whether a heading such as "from node,to node" has more words than columns."""
    cells = re.split(r"[,;|\t]", line.text.strip())
    return len(cells) > 1 and any(" " in cell.strip() for cell in cells)


def _edge_list(
    file: str, lines: list[_Line], first_id: int | None
) -> tuple[NDArray[np.int64], int]:
    columns = (0, 1)
    while lines and (named := _heading(lines[0])):
        columns, lines = named, lines[1:]
    if not lines:
        raise InputError(f"{file} has no edges: expected lines of two vertex numbers")
    pairs = np.empty((len(lines), 2), np.int64)
    for row, line in enumerate(lines):
        pairs[row] = line.ids(columns, "two vertices")
        # Else "1,234 5" or two lines run together would pass for an edge with a weight.
        is_alike = len(line.fields) <= lines[0].cells and len(lines[0].fields) <= line.cells
        if not is_alike and not _has_attributes(line, lines[0]):
            raise line.broken(
                f"{len(line.fields)} fields, but line {lines[0].number} has {len(lines[0].fields)}"
            )
    first = min(int(pairs.min()), 1) if first_id is None else first_id
    if pairs.min() < first:
        raise lines[pairs.min(axis=1).argmin()].broken(f"a vertex below first_id={first}")
    vertices = int(pairs.max()) - first + 1
    if vertices > min(max(2**24, 64 * len(pairs)), MOST_VERTICES):
        raise lines[pairs.max(axis=1).argmax()].broken(
            f"this makes {vertices:,} vertices for {len(pairs):,} edges; number them without gaps"
        )
    return pairs - first, vertices


def _has_attributes(*lines: _Line) -> bool:
    """Whether any has words after its vertices, as NetworkX's "{'weight': 2}"."""
    return any(re.search(r"[{a-df-zA-DF-Z]", "".join(line.fields[2:])) for line in lines)


def _matrix_market(
    file: str, banner: list[str], lines: Iterator[_Line]
) -> tuple[NDArray[np.int64], int]:
    if banner[1:3] != ["matrix", "coordinate"] or banner[4:] not in (
        [symmetry] for symmetry in ("general", *_MIRRORED)
    ):
        raise InputError(
            f"{file}, line 1: expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY', "
            f"not {' '.join(banner)[:80]!r}"
        )
    if (sizes := next(lines, None)) is None:
        raise InputError(f"{file} ends before its line of rows, columns and entries")
    rows, columns, promised = sizes.ids((0, 1, 2), "rows, columns and entries")
    if rows != columns or not 1 <= rows <= MOST_VERTICES:
        raise sizes.broken(f"a graph needs a square matrix of 1 to {MOST_VERTICES:,} rows")
    entries = []
    for line in lines:
        entries.append(entry := line.ids((0, 1), "a row and a column"))
        if min(entry) < 1 or max(entry) > rows:
            raise line.broken(f"rows and columns run from 1 to {rows:,}")
    if len(entries) != promised:
        raise sizes.broken(f"{promised:,} entries are announced, but {len(entries):,} follow")
    pairs = np.array(entries, np.int64).reshape(-1, 2) - 1
    return (np.concatenate([pairs, pairs[:, ::-1]]) if banner[4] in _MIRRORED else pairs), rows
