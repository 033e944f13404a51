"""Downloading the paper's benchmarks. They state no licence, so gpulab does not ship them."""

import os
from pathlib import Path

from gpulab import cache
from gpulab.errors import ArgumentError, InputError

SOURCE = (
    "https://raw.githubusercontent.com/stevenlyde/andersengpu/"
    "1d6af3a880f407cf034552381e2287c691f54b55/apps/andersen/input/"
)
CHECKSUMS = {
    name: checksum
    for checksum, name in map(
        str.split, Path(__file__).with_name("benchmarks.sha256").read_text("ascii").splitlines()
    )
}
NAMES = tuple(dict.fromkeys(name.partition("_")[0] for name in CHECKSUMS))


def default_folder() -> Path:
    return cache.folder() / "pointsto"


def fetch(name: str, folder: str | os.PathLike[str] | None = None, *, source: str = SOURCE) -> Path:
    """Download a benchmark's files unless they are there, and return their prefix for `read`.

    `source` is the URL of a folder. Whatever it is, each file must have its known SHA-256.
    """
    import pooch

    if not isinstance(name, str) or name not in NAMES:
        raise ArgumentError(f"there is no benchmark {name!r}; choose from {', '.join(NAMES)}")
    home = default_folder() if folder is None else Path(folder).expanduser()
    for file, checksum in CHECKSUMS.items():
        if not file.startswith(f"{name}_"):
            continue
        path, url = home / file, f"{source.rstrip('/')}/{file}"
        if folder is not None and path.is_file() and pooch.file_hash(str(path)) != checksum:
            raise InputError(f"{path} is not the published file; move it away to fetch that")
        try:
            pooch.retrieve(url, f"sha256:{checksum}", file, home)
        except (OSError, ValueError) as error:
            raise InputError(f"{url} could not be fetched: {error}") from None
    return home / name
