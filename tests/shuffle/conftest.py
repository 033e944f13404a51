import numpy as np
import pytest

from gpulab import runtime


@pytest.fixture(scope="session")
def blocks():
    return [(32,), (33,), (48, 2), (16, 16), (8, 8, 4), (512,)]


@pytest.fixture(scope="session")
def ptx_assembles():
    def check(text):
        for architecture in ("sm_75", "sm_90"):
            assert runtime.assemble(text, architecture).usage

    return check


@pytest.fixture(scope="session")
def outputs_of():
    """Launch on copies of the arrays, and return their bytes afterwards."""

    def launch(kernel, grid, block, arguments):
        copies = {id(a): a.copy() for a in arguments if isinstance(a, np.ndarray)}
        kernel(grid, block, [copies.get(id(a), a) for a in arguments])
        return [array.tobytes() for array in copies.values()]

    return launch
