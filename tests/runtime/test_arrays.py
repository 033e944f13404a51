import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import gpulab
from gpulab import ArgumentError, runtime

HOST = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@settings(derandomize=True, deadline=None)
@given(npst.basic_indices(HOST.shape), st.integers(-100, 100))
def test_views_read_and_write_as_numpys_do(index, value):
    for name in runtime.available_devices():
        with gpulab.use(name):
            host, array = HOST.copy(), gpulab.asarray(HOST)
            np.testing.assert_array_equal(array[index].get(), host[index], strict=True)
            np.testing.assert_array_equal(
                array[index].copy().reshape(-1).get(), host[index].ravel()
            )
            host[index] = array[index] = value
            np.testing.assert_array_equal(array.get(), host)


def test_a_view_points_into_its_array_and_keeps_it_alive(device):
    array = gpulab.asarray(HOST)
    base, row = array.data.ptr, array[1, 2]
    del array
    assert base % 256 == 0
    assert row.data.ptr - base == 20 * 4
    assert (row.shape, row.ndim, row.size, row.nbytes, len(row)) == ((4,), 1, 4, 16, 4)
    assert row.view(np.uint8).get()[::4].tolist() == [20, 21, 22, 23]
    assert int(row[-1]) == 23


def test_asarray_copies_host_data_and_keeps_device_data(device):
    host = HOST.T.astype(">i4")
    array = gpulab.asarray(host)
    host[...] = 0
    assert gpulab.asarray(array) is array
    np.testing.assert_array_equal(gpulab.asnumpy(array), HOST.T, strict=True)
    assert gpulab.asarray(array, np.float32).get()[3, 2, 1] == 23.0
    assert gpulab.asarray(5).shape == ()


def test_zeros_fill_set_and_assignment(device):
    array = gpulab.zeros(6, np.int16)
    array[:2].fill(7)
    array[2:4].set(np.int16([8, 9]))
    array[4:5] = array[3:4]
    assert array.get().tolist() == [7, 7, 8, 9, 9, 0]


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_copy_has_memory_of_its_own(device, twin):
    array = gpulab.asarray(HOST)
    other = twin(array)
    array.fill(0)
    np.testing.assert_array_equal(other.get(), HOST, strict=True)


def test_empty_holds_garbage_on_the_emulator(on_emulator):
    assert gpulab.empty(64, np.int32).get().all()


@pytest.mark.parametrize(
    "misuse",
    [
        np.asarray,
        lambda array: array == 0,
        lambda array: array + 1,
        lambda array: array[[0, 1]],
        lambda array: array.set(np.zeros(4)),
        lambda array: array.__setitem__(slice(None), np.zeros(4, np.int32)),
        lambda array: array.fill(2**31),
        lambda array: array.view(object),
        bool,
    ],
)
def test_the_emulators_array_does_not_pass_for_numpys(on_emulator, misuse):
    with pytest.raises(ArgumentError):
        misuse(gpulab.zeros(4, np.int32))


@pytest.mark.parametrize(
    "make",
    [
        lambda: gpulab.zeros(-1),
        lambda: gpulab.zeros(2.5),
        lambda: gpulab.zeros(1, object),
        lambda: gpulab.empty(1, "nonsense"),
        lambda: gpulab.asarray(["text"]),
        lambda: gpulab.asarray([[1], [1, 2]]),
    ],
)
def test_impossible_arrays_are_refused(device, make):
    with pytest.raises(ArgumentError):
        make()


def test_an_array_larger_than_the_device_is_refused(device):
    with pytest.raises(gpulab.OutOfMemoryError):
        gpulab.empty(1 << 45, np.uint8)
