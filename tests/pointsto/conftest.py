import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def benchmarks():
    """The folder of the author's inputs and solutions."""
    folder = Path(os.environ.get("GPULAB_TEST_DATA", ""), "pointsto")
    if not (folder / "ex_nodes.txt.gz").is_file():
        pytest.skip("GPULAB_TEST_DATA has no pointsto/ with the author's files")
    return folder
