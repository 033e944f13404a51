"""The CuPy device, as far as it can be tested without a GPU.

A stand-in for CuPy has memory of its own and runs kernels on the emulator. It shows that the right
calls are made in the right order, and it is checked against the names that the real CuPy offers.
It says nothing about what hardware does: the `device` fixture covers that where there is a GPU.
"""

import contextlib
import ctypes
import functools
from types import SimpleNamespace

import cupy
import numpy as np
import pytest

import gpulab
from gpulab import emulator, ptx
from gpulab.runtime import cuda, devices
from gpulab.runtime.emulated_array import EmulatedArray

CUDADriverError = cupy.cuda.driver.CUDADriverError
CUDARuntimeError = cupy.cuda.runtime.CUDARuntimeError
ADD = "__global__ void add(const int* x, int* y, short n) { y[threadIdx.x] += x[threadIdx.x] + n; }"


def driver_error(status):
    """CuPy's own constructor asks the driver for the text."""
    error = CUDADriverError.__new__(CUDADriverError)
    error.status, error.args = status, (f"status {status}",)
    return error


class StandIn:
    def __init__(self, monkeypatch, major=8, driver=13000):
        self.machine, self.calls, self.launch_error, self.ruined = (
            emulator.Machine(),
            [],
            None,
            False,
        )
        self._sources = {}
        assemble, stand_in = cuda.assemble, self

        def remember(text, architecture, options):
            assembly = assemble(text, architecture, options)
            self._sources[assembly.cubin] = text
            self.calls.append(("assemble", architecture))
            return assembly

        monkeypatch.setattr(cuda, "assemble", remember)

        class Array:
            device = SimpleNamespace(id=0)

            def __init__(self, inner):
                self._inner, self.data = inner, inner.data
                self.dtype, self.flags = inner.dtype, inner.flags

            @property
            def __cuda_array_interface__(self):
                return {"array": self}

            def set(self, arr):
                stand_in.calls.append(("upload", arr.nbytes))
                self._inner.set(arr)

            def get(self, out=None):
                stand_in.calls.append(("download", self._inner.nbytes))
                return self._inner.get() if out is None else np.copyto(out, self._inner.get())

        class Device(contextlib.nullcontext):
            id = 0
            pci_bus_id = "0000:00:04.0"

            def synchronize(self):
                if stand_in.ruined:
                    raise CUDARuntimeError(700)

        class Module:
            def load(self, cubin):
                module = ptx.parse(stand_in._sources[cubin])
                self._loaded = stand_in.machine.load(module, lambda path: False)

            def get_function(self, name):
                function = functools.partial(stand_in._launch, self._loaded, name)
                function.ptr = name
                return function

        def allocate(zeroed):
            return lambda *args: Array(EmulatedArray.allocate(self.machine, *args, zeroed))

        def recorder(name):
            return lambda *args: self.calls.append((name, *args))

        class Event:
            def record(self):
                pass

            synchronize = Device.synchronize

        properties = {"name": b"Stand-in", "major": major, "minor": 0, "multiProcessorCount": 4}
        self.cupy = SimpleNamespace(
            __version__="14",
            ndarray=Array,
            empty=allocate(False),
            zeros=allocate(True),
            asarray=lambda foreign: foreign.__cuda_array_interface__["array"],
            cuda=SimpleNamespace(
                Device=Device,
                Event=Event,
                Module=Module,
                get_elapsed_time=lambda start, end: 1.5,
                memory=cupy.cuda.memory,
                driver=SimpleNamespace(
                    CUDADriverError=CUDADriverError,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES="shared",
                    funcSetAttribute=recorder("attribute"),
                ),
                runtime=SimpleNamespace(
                    CUDARuntimeError=CUDARuntimeError,
                    cudaLimitMallocHeapSize="heap",
                    cudaLimitStackSize="stack",
                    deviceSetLimit=recorder("limit"),
                    driverGetVersion=lambda: driver,
                    getDeviceProperties=lambda _: properties | {"sharedMemPerBlockOptin": 65536},
                ),
            ),
        )
        monkeypatch.setattr(cuda, "_import_cupy", lambda: self.cupy)

    def _launch(self, loaded, name, grid, block, args, shared_mem):
        if self.launch_error:
            raise self.launch_error
        assert all(type(shape) is tuple for shape in (grid, block))
        assert all(isinstance(arg, np.ndarray) and arg.size == 1 for arg in args)
        raw = [arg.tobytes() for arg in args]
        try:
            loaded.launch(name, grid, block, raw, shared_mem, emulator.Settings())
        except gpulab.KernelError:
            self.ruined = True  # as on a GPU, it shows at the next synchronisation


@pytest.fixture
def gpu(monkeypatch):
    stand_in = StandIn(monkeypatch)
    opened = {"cuda": cuda.open_gpu(), "emulator": devices.backend("emulator")}
    assert stand_in.calls == [("assemble", "sm_80"), ("download", 128)]
    monkeypatch.setattr(devices, "_try_to_open", opened.get)
    monkeypatch.setattr(devices, "_limits", devices.Limits())
    stand_in.add = gpulab.RawKernel(ADD, "add")
    with gpulab.use("cuda"):
        stand_in.add(1, 1, (ints(), ints(), 0))
        stand_in.calls.clear()
        yield stand_in


def ints(n=8):
    return np.arange(n, dtype=np.int32)


def test_the_real_cupy_has_everything_that_the_stand_in_has(monkeypatch):
    def compare(ours, theirs):
        for name in (name for name in vars(ours) if not name.startswith("_")):
            assert hasattr(theirs, name), name
            if isinstance(part := getattr(ours, name), SimpleNamespace | type) and name != "device":
                compare(part, getattr(theirs, name))

    compare(StandIn(monkeypatch).cupy, cupy)


def test_the_real_cupy_passes_an_arguments_bytes_as_they_are():
    for raw in (b"\1", bytes(range(24))):
        packed = cupy.cuda.function.CNumpyArray(np.frombuffer(raw, f"V{len(raw)}"))
        assert ctypes.string_at(packed.ptr, len(raw)) == raw


def test_status_codes_are_cudas():
    from cuda.bindings.driver import CUresult
    from cuda.bindings.runtime import cudaError_t

    ours = [cuda._INVALID_VALUE, cuda._OUT_OF_MEMORY, cuda._OUT_OF_RESOURCES]
    in_driver = ["INVALID_VALUE", "OUT_OF_MEMORY", "LAUNCH_OUT_OF_RESOURCES"]
    in_runtime = ["InvalidValue", "MemoryAllocation", "LaunchOutOfResources"]
    assert [getattr(CUresult, f"CUDA_ERROR_{name}") for name in in_driver] == ours
    assert [getattr(cudaError_t, f"cudaError{name}") for name in in_runtime] == ours


@pytest.mark.parametrize(
    ("machine", "reason"),
    [({"driver": 12040}, r"CUDA 12\.4, and gpulab needs 13"), ({"major": 7}, "sm_70.* too old")],
)
def test_an_old_gpu_or_driver_is_turned_down_with_the_reason(monkeypatch, machine, reason):
    StandIn(monkeypatch, **machine)
    with pytest.raises(gpulab.UnsupportedError, match=reason):
        cuda.open_gpu()


def test_a_failed_trial_launch_turns_the_gpu_down(monkeypatch):
    StandIn(monkeypatch).launch_error = driver_error(209)
    with pytest.raises(gpulab.UnsupportedError, match=r"trial launch failed.*209"):
        cuda.open_gpu()


def test_only_what_a_kernel_may_write_is_copied_back(gpu):
    y = ints(4)
    gpu.add(1, 4, (ints(8), y, -1))
    assert y.tolist() == [-1, 1, 3, 5]
    assert sorted(gpu.calls) == [("download", 16), ("upload", 16), ("upload", 32)]


def test_arguments_that_share_memory_are_copied_once(gpu):
    both = ints(8)
    gpu.add(1, 2, (both[:6], both[4:], 10))
    assert both.tolist() == [0, 1, 2, 3, 14, 16, 6, 7]
    assert gpu.calls == [("upload", 32), ("download", 32)]


def test_a_foreign_gpu_array_is_used_in_place(gpu):
    y = gpulab.asarray(ints())
    foreign = SimpleNamespace(__cuda_array_interface__=y.__cuda_array_interface__)
    gpu.add(1, 8, (foreign, foreign, 0))
    assert y.get().tolist() == [2 * i for i in range(8)]


def test_an_array_of_the_other_device_is_refused_until_moved(gpu):
    with gpulab.use("emulator"):
        elsewhere = gpulab.asarray(ints())
    with pytest.raises(gpulab.ArgumentError, match="another device"):
        gpu.add(1, 1, (elsewhere, ints(), 0))
    assert gpulab.asarray(elsewhere).get().tolist() == list(range(8))


def test_a_profile_has_the_time_and_no_counters(gpu):
    with gpulab.profile() as p:
        gpu.add(1, 1, (ints(), ints(), 0))
    assert p.launches.dropna(axis="columns").to_dict("list") == {"kernel": ["add"], "gpu_ms": [1.5]}
    assert p.lines.empty


@pytest.mark.parametrize("instrument", [gpulab.sanitize, gpulab.trace])
def test_the_emulators_instruments_are_refused(gpu, instrument):
    with pytest.raises(gpulab.UnsupportedError, match="need the emulator"), instrument():
        gpu.add(1, 1, (ints(), ints(), 0))


def test_limits_and_the_shared_opt_in_reach_the_driver_once(gpu):
    gpulab.limits(malloc_heap=1 << 30)
    with gpulab.use("emulator"):
        gpulab.limits(stack=4096)
    gpu.add.max_dynamic_shared_size_bytes = 60000
    for _ in range(2):
        gpu.add(1, 1, (ints(), ints(), 0), shared_mem=60000)
    assert [call for call in gpu.calls if call[0] in ("limit", "attribute")] == [
        ("limit", "heap", 1 << 30),
        ("limit", "stack", 4096),
        ("attribute", "_Z3addPKiPis", "shared", 60000),
    ]


def test_a_fault_says_to_restart_and_so_does_everything_after_it(gpu):
    with pytest.raises(gpulab.KernelError, match=r"kernel add: .* restart Python"):
        gpu.add(1, 1, (None, ints(), 0))
    with pytest.raises(gpulab.KernelError, match="restart Python"):
        gpulab.zeros(1)


@pytest.mark.parametrize(
    ("status", "error"), [(701, gpulab.ArgumentError), (2, gpulab.OutOfMemoryError)]
)
def test_a_refused_launch_leaves_the_gpu_usable(gpu, status, error):
    gpu.launch_error, y = driver_error(status), ints()
    with pytest.raises(error):
        gpu.add(1, 1, (ints(), y, 5))
    gpu.launch_error = None
    gpu.add(1, 1, (ints(), y, 5))
    assert y[0] == 5
