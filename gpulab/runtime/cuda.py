"""An NVIDIA GPU as a device, through CuPy.

CuPy gets finished cubins. Its own compiler would flush denormals to zero and miss edits to
included files.
"""

import ctypes
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulab import ptx
from gpulab.errors import ArgumentError, KernelError, OutOfMemoryError, UnsupportedError
from gpulab.runtime.assembler import assemble
from gpulab.runtime.backend import DeviceArray, Launch, Limits, Observation, Record
from gpulab.runtime.compiler import Program, compile_source
from gpulab.runtime.signatures import plain_name
from gpulab.runtime.sources import Source

_OLDEST_DRIVER = 13000
_OLDEST_ARCHITECTURE = 75
_TRIAL = 'extern "C" __global__ void trial(int* out) { out[threadIdx.x] = threadIdx.x; }'

# Status codes that the driver and the runtime share. After these the context is still sound.
_INVALID_VALUE, _OUT_OF_MEMORY, _OUT_OF_RESOURCES = 1, 2, 701


def open_gpu() -> "Gpu":
    """The current GPU, once a trial launch has worked. Otherwise an UnsupportedError says why."""
    cupy = _import_cupy()
    try:
        version = cupy.cuda.runtime.driverGetVersion()
        if version < _OLDEST_DRIVER:
            supported = _dotted(version)
            raise UnsupportedError(f"the driver supports CUDA {supported}, and gpulab needs 13.0")
        gpu = Gpu(cupy)
        gpu.try_launch()
    except UnsupportedError:
        raise
    except Exception as error:  # whatever went wrong, the emulator is still there
        raise UnsupportedError(f"a trial launch failed ({error})") from error
    return gpu


def _dotted(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def _import_cupy() -> Any:
    try:  # looking for the driver is far quicker than importing CuPy
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise UnsupportedError("no NVIDIA driver is installed") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # about maths libraries that we never use
            import cupy
    except ImportError as error:
        raise UnsupportedError(f"CuPy cannot be imported ({error})") from error
    return cupy


class Gpu:
    name = "cuda"

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy
        self._device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device.id)
        capability = 10 * properties["major"] + properties["minor"]
        self.architecture = f"sm_{capability}"
        self.description = f"{properties['name'].decode()} ({self.architecture})"
        if capability < _OLDEST_ARCHITECTURE:
            raise UnsupportedError(f"{self.description} is too old for CUDA 13, which needs sm_75")
        self.multiprocessors: int = properties["multiProcessorCount"]
        self.max_shared_bytes: int = properties["sharedMemPerBlockOptin"]
        self.bus_id: str | None = self._device.pci_bus_id
        driver = _dotted(cupy.cuda.runtime.driverGetVersion())
        self.versions = {"driver": f"for CUDA {driver}", "CuPy": cupy.__version__}
        self._limits = Limits()
        self._fault: str | None = None

    def try_launch(self) -> None:
        program = compile_source(Source(_TRIAL))
        out = self.allocate((32,), np.dtype(np.int32), zeroed=True)
        arguments = [out.data.ptr.to_bytes(8, "little")]
        launch = Launch("trial", (1, 1, 1), (32, 1, 1), arguments, 0, Limits(), 0, Observation())
        self.load(program, ptx.parse(program.ptx), ()).launch(launch)
        if out.get().tolist() != list(range(32)):
            raise UnsupportedError("a trial launch gave a wrong result")

    @contextmanager
    def calling(self, what: str) -> Iterator[None]:
        """Make this GPU the current one, and turn CuPy's errors into ours."""
        if self._fault:
            raise KernelError(self._fault)
        cuda = self.cupy.cuda
        try:
            with cuda.Device(self._device.id):
                yield
        except cuda.memory.OutOfMemoryError as error:
            raise OutOfMemoryError(f"{what}: {error}") from None
        except (cuda.driver.CUDADriverError, cuda.runtime.CUDARuntimeError) as error:
            if error.status == _OUT_OF_MEMORY:
                raise OutOfMemoryError(f"{what}: {error}") from None
            if error.status == _OUT_OF_RESOURCES:
                raise ArgumentError(f"{what}: a block this large has too few registers") from None
            if error.status == _INVALID_VALUE:
                raise ArgumentError(f"{what}: {error}") from None
            if self._is_usable():
                raise KernelError(f"{what}: {error}") from None
            self._fault = (
                f"{what}: {error}. After a fault the GPU stays unusable until you restart Python. "
                'To find the line, run the kernel after gpulab.use("emulator").'
            )
            raise KernelError(self._fault) from None

    def _is_usable(self) -> bool:
        try:
            self._device.synchronize()
        except self.cupy.cuda.runtime.CUDARuntimeError:
            return False
        return True

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any], zeroed: bool) -> DeviceArray:
        with self.calling("allocating an array"):
            return (self.cupy.zeros if zeroed else self.cupy.empty)(shape, dtype)

    def adopt(self, array: object) -> DeviceArray | None:
        if not isinstance(array, self.cupy.ndarray):
            if not hasattr(array, "__cuda_array_interface__"):
                return None
            array = self.cupy.asarray(array)  # no copy, and it waits for the producer's stream
        adopted: DeviceArray = array
        return adopted if adopted.device.id == self._device.id else None

    def mirror(self, memory: NDArray[np.uint8], label: str) -> "_Copy":
        copy = self.allocate(memory.shape, memory.dtype, zeroed=False)
        with self.calling(f"copying {label} to the GPU"):
            copy.set(memory)
        return _Copy(self, memory, copy)

    def resize_heap(self, size: int) -> None:
        if size != self._limits.malloc_heap:
            runtime = self.cupy.cuda.runtime
            with self.calling("setting malloc_heap, which is fixed once a kernel has used malloc"):
                runtime.deviceSetLimit(runtime.cudaLimitMallocHeapSize, size)
            self._limits = replace(self._limits, malloc_heap=size)

    def set_stack(self, stack: int) -> None:
        if stack != self._limits.stack:
            runtime = self.cupy.cuda.runtime
            with self.calling(f"setting stack={stack}"):
                runtime.deviceSetLimit(runtime.cudaLimitStackSize, stack)
            self._limits = replace(self._limits, stack=stack)

    def load(self, program: Program, module: ptx.Module, options: Sequence[str]) -> "_Module":
        cubin = assemble(program.ptx, self.architecture, options).cubin
        # cupy.RawModule(path=...) does just this, but never unloads and shares the variables of
        # all modules with one path.
        with self.calling(f"loading {program.name}"):
            loaded = self.cupy.cuda.Module()
            loaded.load(cubin)
        return _Module(self, module, loaded)


@dataclass(frozen=True)
class _Copy:
    gpu: Gpu
    memory: NDArray[np.uint8]
    copy: DeviceArray

    @property
    def address(self) -> int:
        return int(self.copy.data.ptr)

    def copy_back(self) -> None:
        with self.gpu.calling("copying from the GPU"):
            self.copy.get(out=self.memory)

    def release(self) -> None:
        """CuPy's pool takes the memory back once the copy is unreferenced."""


class _Module:
    def __init__(self, gpu: Gpu, module: ptx.Module, loaded: Any) -> None:
        self._gpu, self._module, self._loaded = gpu, module, loaded
        self._functions: dict[str, Any] = {}
        self._shared_allowed: dict[str, int] = {}

    def launch(self, launch: Launch) -> Record:
        gpu, cuda, observation = self._gpu, self._gpu.cupy.cuda, launch.observation
        if observation.sanitize or observation.trace:
            raise UnsupportedError(
                'sanitize and trace need the emulator: add `with gpulab.use("emulator")`'
            )
        # The limits may have been set while the emulator was in use.
        if "malloc" in self._module.functions:
            gpu.resize_heap(launch.limits.malloc_heap)
        gpu.set_stack(launch.limits.stack)
        # CuPy passes the bytes of a NumPy array of one element as they are.
        arguments = [np.frombuffer(raw, f"V{len(raw)}") for raw in launch.arguments]
        with gpu.calling(f"kernel {plain_name(launch.symbol)}"):
            function = self._function(launch.symbol, launch.shared_bytes)
            start, end = cuda.Event(), cuda.Event()
            start.record()
            function(launch.grid, launch.block, arguments, launch.shared_bytes)
            end.record()
            end.synchronize()  # so that a fault is blamed on the launch that caused it
            return Record(totals={"gpu_ms": cuda.get_elapsed_time(start, end)})

    def _function(self, symbol: str, shared_bytes: int) -> Any:
        if symbol not in self._functions:
            self._functions[symbol] = self._loaded.get_function(symbol)
        function = self._functions[symbol]
        if shared_bytes > self._shared_allowed.get(symbol, 0):
            driver = self._gpu.cupy.cuda.driver
            attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.funcSetAttribute(function.ptr, attribute, shared_bytes)
            self._shared_allowed[symbol] = shared_bytes
        return function

    def variable(self, symbol: str) -> DeviceArray:
        cupy, size = self._gpu.cupy, self._module.variables[symbol].size
        with self._gpu.calling(f"finding {symbol}"):
            address = self._loaded.get_global_var(symbol)
            memory = cupy.cuda.UnownedMemory(address, size, self._loaded, cupy.cuda.Device().id)
            return cupy.ndarray((size,), np.uint8, cupy.cuda.MemoryPointer(memory, 0))
