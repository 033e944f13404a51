"""`gpulab check`: a short test of every system against known answers, on the device in use."""

import time
from collections.abc import Callable

import numpy as np

from gpulab import runtime
from gpulab.errors import Error
from gpulab.pointsto.self_test import every_rule
from gpulab.recursion.self_test import window_queries
from gpulab.runtime import toolkit
from gpulab.shuffle.self_test import window_sums

_BLOCK_SUM = """
__global__ void block_sum(int* total) {
    __shared__ int sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    int value = blockIdx.x * blockDim.x + threadIdx.x + 1;
    for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
    if (threadIdx.x % 32 == 0) atomicAdd(&sum, value);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, sum);
}"""


def _kernels() -> tuple[object, object]:
    total = np.zeros(1, np.int32)
    runtime.RawKernel(_BLOCK_SUM, "block_sum")(4, 64, (total,))
    return int(total[0]), 256 * 257 // 2


def _assembler() -> tuple[object, object]:
    assembly = runtime.assemble(runtime.RawModule(_BLOCK_SUM).ptx, "sm_75")
    return (assembly.cubin[:4], len(assembly.usage)), (b"\x7fELF", 1)


def _heap() -> tuple[object, object]:
    from gpulab.heap import self_test

    return self_test.run()


def _dispatch() -> tuple[object, object]:
    from gpulab.dispatch import self_test

    return self_test.run()


# Each returns what it got and the known answer, as values that `==` compares.
SELF_TESTS: list[tuple[str, Callable[[], tuple[object, object]]]] = [
    ("kernels", _kernels),
    ("assembler", _assembler),
    ("recursion", window_queries),
    ("heap", _heap),
    ("shuffle", window_sums),
    ("dispatch", _dispatch),
    ("pointsto", every_rule),
]


def report() -> bool:
    """Print the device and a line per self-test. Returns whether all of them passed."""
    device = runtime.device()
    print(f"device    {device.name}: {device.description}")
    print(f"because   {device.reason}")
    print("compiler  NVRTC {}.{}\n".format(*toolkit.find().version), flush=True)
    failures = 0
    for name, test in SELF_TESTS:
        start = time.perf_counter()
        try:
            got, known = test()
            failure = None if got == known else f"got {got!r}, not {known!r}"
        except Error as error:
            failure = f"{type(error).__name__}: {error}"
        verdict = f"FAILED  {failure}" if failure else f"ok  {time.perf_counter() - start:.1f} s"
        print(f"{name:<10}{verdict}", flush=True)
        failures += bool(failure)
    return not failures
