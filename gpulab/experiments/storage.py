"""An experiment's table as a CSV file that is safe to open in a spreadsheet."""

import tempfile
from pathlib import Path

import pandas as pd

from gpulab.errors import InputError

FORMAT_VERSION = 1

# A spreadsheet runs a cell that starts like a formula. The apostrophe that prevents this is
# escaped as well, so that dropping one leading apostrophe always restores the text.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def to_csv(table: pd.DataFrame) -> str:
    stored = table.assign(format_version=FORMAT_VERSION)
    for column in stored:
        if not pd.api.types.is_numeric_dtype(stored[column]):
            stored[column] = stored[column].map(_as_text)
    return stored.to_csv(index=False, lineterminator="\n")


def save(table: pd.DataFrame, path: Path) -> None:
    replace(path, to_csv(table))


def load(path: Path) -> pd.DataFrame:
    """A table that `save` wrote."""
    try:
        table = pd.read_csv(path, keep_default_na=False, na_values="")
    except ValueError as error:
        raise InputError(f"{path} is not a table: {error}") from None
    if "format_version" not in table or (table.pop("format_version") != FORMAT_VERSION).any():
        raise InputError(f"{path} does not have format_version {FORMAT_VERSION} in every row")
    return table.map(lambda cell: cell.removeprefix("'") if isinstance(cell, str) else cell)


def replace(path: Path, text: str) -> None:
    """Write the file in one step, so that a failure leaves an earlier one intact."""
    if path.exists() and not path.is_file():  # a pipe or a terminal cannot be replaced
        path.write_text(text, encoding="utf-8")
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
