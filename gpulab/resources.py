"""Where the notebooks and the data are: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

IN_CHECKOUT = not (_PACKAGE / "notebooks").is_dir()
_HOME = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE

NOTEBOOKS = _HOME / "notebooks"
DATA = _HOME / "data"
