"""Points to experiment on."""

import functools

import numpy as np
import pandas as pd

_AIRPORT_COLUMNS = ["icao", "name", "country", "lon", "lat"]


@functools.cache
def _airports() -> pd.DataFrame:
    import airportsdata

    return pd.DataFrame(list(airportsdata.load().values()), columns=_AIRPORT_COLUMNS)


def airports() -> pd.DataFrame:
    """The world's airports, from the `airportsdata` package: icao, name, country, lon and lat."""
    return _airports().copy()


def uniform(count: int, seed: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["x", "y"])


def clustered(count: int, seed: int) -> pd.DataFrame:
    """Forty normal clusters of very different widths."""
    random = np.random.default_rng(seed)
    centres, widths = random.random((40, 2)), 10 ** random.uniform(-2.5, -1.3, (40, 1))
    cluster = random.integers(40, size=count)
    return pd.DataFrame(random.normal(centres[cluster], widths[cluster]), columns=["x", "y"])
