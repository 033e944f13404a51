import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpulab
from gpulab import ArgumentError, runtime

MODULE = gpulab.RawModule(r"""
    #include <cuda_fp16.h>
    struct Pair { int a; double b; };
    enum class Mode : short { off, on };
    __constant__ float weights[4];
    namespace stats { __device__ int launches; }

    extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }
    __global__ void scalars(double* out, bool b, signed char c, unsigned short s, long long l,
                            double d, __half h, Mode m) {
        double all[] = {double(b), double(c), double(s), double(l), d, __half2float(h), double(m)};
        for (int i = 0; i < 7; ++i) out[i] = all[i];
    }
    __global__ void structs(double* out, Pair p, float2 v, const Pair* more) {
        *out = p.a + p.b + v.x * v.y + (more ? more[1].b : 0);
    }
    __global__ void copy(int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
    __global__ void distance(const void* a, const void* b, long long* out) {
        out[0] = (const char*)b - (const char*)a;
        out[1] = (long long)b;
    }
    __global__ void __launch_bounds__(64) weigh(float* x) {
        x[threadIdx.x] *= weights[threadIdx.x % 4];
        if (threadIdx.x == 0) ++stats::launches;
    }
    __global__ void last_shared(int* out, int words) {
        extern __shared__ volatile int room[];
        room[words - 1] = 7;
        *out = room[words - 1];
    }
""")
kernel = MODULE.get_function
PAIR = np.dtype([("a", np.int32), ("b", np.float64)], align=True)


def floats(n=8):
    return np.arange(n, dtype=np.float32)


def test_the_module_assembles(assembles, on_emulator):
    assert assembles(MODULE)["saxpy"].registers == kernel("saxpy").num_regs


@pytest.mark.parametrize("place", [np.asarray, gpulab.asarray])
def test_a_python_float_arrives_as_a_float(device, place):
    y = place(np.ones(100, np.float32))
    kernel("saxpy")((4,), (32,), (2.0, place(floats(100)), y, 100))
    assert gpulab.asnumpy(y).tolist() == [2 * i + 1 for i in range(100)]


def test_scalars_convert_by_the_signature(device):
    out = np.zeros(7)
    values = (True, -128, np.int64(65535), -(2**53), 3, 0.5, np.array([1]))
    kernel("scalars")(1, 1, (out, *values))
    assert out.tolist() == [1, -128, 65535, -(2**53), 3, 0.5, 1]


def test_structs_pass_by_value_and_by_pointer(device):
    out, pairs = np.zeros(1), np.array([(1, 0.5), (2, 100)], PAIR)
    kernel("structs")(1, 1, (out, pairs[:1], (3, 4), None))
    assert out[0] == 13.5
    kernel("structs")(1, 1, (out, pairs[0], np.complex64(2 + 5j), pairs))
    assert out[0] == 111.5


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("saxpy", (2.0, floats(), floats(), 2**31), r"4 \(int n\) holds .* not 2,147,483,648"),
        ("saxpy", (2.0, floats(), floats(), 8.0), r"int n\) needs a whole number"),
        ("saxpy", (1e300, floats(), floats(), 8), r"float a\) .* too large"),
        ("saxpy", (floats(), 2.0, floats(), 8), r"float a\) needs a number, not an array"),
        ("saxpy", (2.0, np.zeros(8), floats(), 8), r"const float\* x\) .* float32, not float64"),
        ("saxpy", (2.0, floats().view(np.int32), floats(), 8), "float32, not int32"),
        ("saxpy", (2.0, floats().astype(">f4"), floats(), 8), "cannot take an array of >f4"),
        ("saxpy", (2.0, floats()[::2], floats(), 4), r"x\) is a .* strided .* array.copy\(\)"),
        ("saxpy", (2.0, floats().reshape(2, 4).T, floats(), 8), "transposed"),
        ("saxpy", (2.0, [1.0], floats(), 1), "not a list"),
        ("saxpy", (2.0, floats(), 8, 8), r"float\* y\) needs a NumPy array .* not 8"),
        ("saxpy", (2.0, floats(), floats()), r"float a, .* takes 4 arguments, not 3"),
        ("weigh", floats(), "must be a tuple"),
        ("scalars", (None, 2, 0, 0, 0, 0, 0, 0), r"bool b\) holds 0 to 1"),
        ("scalars", (None, 1, 0, -1, 0, 0, 0, 0), r"short s\) holds 0 to 65,535"),
        ("structs", (None, 5, (1, 2), None), r"Pair p\) is a struct of 16 bytes"),
        ("structs", (None, np.zeros(1, PAIR), np.float64(1), None), "needs 2 numbers"),
        ("structs", (None, np.zeros(1, PAIR), (1, 2), np.zeros(2, "i4,f8")), "16 bytes, not 12"),
        ("distance", (np.array([None]), None, None), "cannot take an array of object"),
    ],
)
def test_a_bad_argument_is_named(device, name, args, message):
    with pytest.raises(ArgumentError, match=message):
        kernel(name)(1, 1, args)


def test_device_arrays_are_checked_like_numpy_arrays(device):
    good = gpulab.zeros(8, np.float32)
    for bad, message in [(gpulab.zeros(8), "not float64"), (good[::2], "strided")]:
        with pytest.raises(ArgumentError, match=message):
            kernel("saxpy")(1, 1, (1, bad, good, 1))


@pytest.mark.parametrize(
    ("grid", "block", "shared_mem", "message"),
    [
        (0, 1, 0, "grid.x must be from 1"),
        ((1, 65536), 1, 0, "grid.y must be from 1 to 65,535"),
        (100 / 32, 1, 0, "grid.x must be a whole number, not 3.125"),
        ((1, 1, 1, 1), 1, 0, "one to three dimensions"),
        (1, (1, 1, 65), 0, "block.z"),
        (1, (32, 33), 0, "1056 threads"),
        (1, 65, 0, "__launch_bounds__"),
        (1, 1, -1, "shared_mem"),
        (1, 1, 49153, "max_dynamic_shared_size_bytes"),
    ],
)
def test_an_illegal_shape_is_named(device, grid, block, shared_mem, message):
    with pytest.raises(ArgumentError, match=message):
        kernel("weigh")(grid, block, (floats(),), shared_mem=shared_mem)


def test_shared_memory_beyond_48_kib_is_opted_into(device):
    out, opted_in = np.zeros(1, np.int32), kernel("last_shared")
    opted_in.max_dynamic_shared_size_bytes = 65536
    opted_in(1, 1, (out, 16384), shared_mem=65536)
    assert out[0] == 7
    with pytest.raises(ArgumentError):
        opted_in.max_dynamic_shared_size_bytes = 1 << 20


def test_too_much_static_shared_memory_is_refused_as_the_assembler_would(device):
    code = "__global__ void k(int i) { __shared__ volatile char a[49153]; a[i] = 1; }"
    with pytest.raises(gpulab.CompileError, match="49,153 bytes"):
        gpulab.RawKernel(code, "k")(1, 1, (0,))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 31), st.integers(0, 7), st.booleans())
def test_overlapping_arguments_keep_their_distance_and_alignment(byte, word, writable):
    memory, out = np.zeros(64, np.uint8), np.zeros(2, np.int64)
    first, second = memory[byte:], memory.view(np.int32)[word:]
    first.flags.writeable = writable
    for name in runtime.available_devices():
        with gpulab.use(name):
            kernel("distance")(1, 1, (first, second, out))
            assert out[0] == 4 * word - byte
            assert out[1] % 4 == 0


def test_a_fault_names_the_kernel_and_the_array_as_the_user_wrote_them(on_emulator):
    with pytest.raises(gpulab.KernelError, match=r"(?s)of from\b.* of copy\b"):
        kernel("copy")(1, 9, (np.zeros(8, np.int32), np.zeros(9, np.int32)))


def test_an_array_given_twice_is_one_array(device):
    x = floats()
    kernel("saxpy")(1, 8, (2, x, x, 8))
    assert x.tolist() == [3 * i for i in range(8)]


def test_a_read_only_array_may_be_read_but_not_written(device):
    frozen, out = np.frombuffer(bytes([1, 0, 0, 0] * 4), np.int32), np.zeros(4, np.int32)
    kernel("copy")(1, 4, (frozen, out))
    assert out.tolist() == [1, 1, 1, 1]
    with pytest.raises(ArgumentError, match=r"int\* to\) is read-only"):
        kernel("copy")(1, 4, (out + 1, frozen))
    assert frozen.tolist() == [1, 1, 1, 1]


def test_empty_arrays_and_raw_addresses_are_arguments(device):
    kernel("saxpy")(1, 1, (1, floats(0), gpulab.empty(0, np.float32), 0))
    x, y = gpulab.asarray(floats()), gpulab.zeros(8, np.float32)
    kernel("saxpy")(1, 4, (1, x[4:].data.ptr, y.data, 4))
    assert y.get().tolist() == [4, 5, 6, 7, 0, 0, 0, 0]


def test_variables_belong_to_their_module(device):
    first, second = (pickle.loads(pickle.dumps(MODULE)) for _ in range(2))
    first.get_global("weights", np.float32).set(np.float32([1, 2, 3, 4]))
    x = floats()
    first.get_function("weigh")(1, 8, (x,))
    assert x.tolist() == [0, 2, 6, 12, 4, 10, 18, 28]
    counts = [int(module.get_global("launches", np.int32)[0]) for module in (first, second)]
    assert counts == [1, 0]


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ArgumentError, match="no kernel 'saxpi'; it has saxpy, scalars"):
        kernel("saxpi")
    with pytest.raises(ArgumentError, match=r"no variable 'w'; it has .*weights"):
        MODULE.get_global("w")


def test_a_template_is_checked_by_its_instance(device):
    code = "template <class T> __global__ void fill(T* out, T value) { *out = value; }"
    out = np.zeros(1, np.int16)
    gpulab.RawKernel(code, "fill<short>")(1, 1, (out, -5))
    assert out[0] == -5
    module = gpulab.RawModule(code=code, name_expressions=["fill<float>"])
    with pytest.raises(ArgumentError, match=r"T\* out\) needs an array of float32, not int16"):
        module.get_function("fill<float>")(1, 1, (out, 1))


def test_ptx_is_checked_as_far_as_it_tells(device, tmp_path):
    (tmp_path / "k.ptx").write_text(MODULE.ptx)
    for module in (gpulab.RawModule(ptx=MODULE.ptx), gpulab.RawModule(path=tmp_path / "k.ptx")):
        y = floats()
        module.get_function("saxpy")(1, 8, (2, floats(), y, 8))
        assert y[7] == 21
        with pytest.raises(ArgumentError, match="saxpy_param_3"):
            module.get_function("saxpy")(1, 8, (2, y, y, 2**32))
        assert module.get_function("copy").name == "copy"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(device, tmp_path, encoding):
    (tmp_path / "value.cuh").write_text("#define VALUE 7")
    code = '#include "value.cuh"  // größer\n__global__ void k(int* p) { *p = VALUE; }'
    (tmp_path / "k.cu").write_text(code, encoding, newline="\r\n")
    out = np.zeros(1, np.int32)
    gpulab.RawModule(path=tmp_path / "k.cu").get_function("k")(1, 1, (out,))
    assert out[0] == 7


@pytest.mark.parametrize(("prefix", "dtype"), [("FLT", np.float32), ("DBL", np.float64)])
def test_the_limits_of_float_h_are_numpys(device, prefix, dtype):
    info = np.finfo(dtype)
    known = {"EPSILON": info.eps, "MIN": info.tiny, "MAX": info.max, "DIG": info.precision}
    known |= {"MANT_DIG": info.nmant + 1, "MIN_EXP": info.minexp + 1, "MAX_EXP": info.maxexp}
    body, out = "".join(f"*p++ = {prefix}_{name};" for name in known), np.zeros(len(known))
    code = f"#include <float.h>\n__global__ void k(double* p) {{ {body} }}"
    gpulab.RawKernel(code, "k")(1, 1, (out,))
    assert out.tolist() == [float(value) for value in known.values()]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(gpulab.InputError, match=r"nowhere\.cu"):
        gpulab.RawModule(path=tmp_path / "nowhere.cu")


def test_a_library_file_is_loaded_once_per_configuration(device, tmp_path):
    path = tmp_path / "k.cu"
    path.write_text('#include "user.cuh"\n__global__ void k(int* p) { *p = twice(N); }')
    headers = {"user.cuh": "__device__ int twice(int n) { return 2 * n; }"}
    module, out = runtime.load(path, {"N": 4}, headers=headers), np.zeros(1, np.int32)
    assert runtime.load(path, {"N": 4}, headers=headers) is module
    runtime.load(path, {"N": True}, headers=headers).get_function("k")(1, 1, (out,))
    assert out[0] == 2


def test_a_twin_in_rewritten_ptx_keeps_the_signature(device):
    twin = runtime.with_ptx(kernel("saxpy"), MODULE.ptx.replace("setp.ge.s32", "setp.gt.s32"))
    y = np.zeros(8, np.float32)
    twin(1, 8, (1, floats(), y, 2))
    assert y.tolist() == [0, 1, 2, 0, 0, 0, 0, 0]
    with pytest.raises(ArgumentError, match="not float64"):
        twin(1, 8, (1, np.zeros(8), y, 2))
