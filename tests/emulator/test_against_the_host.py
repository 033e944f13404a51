"""The same scalar C++, compiled for the host and for the device."""

import ctypes
import random
import shutil
import subprocess

import numpy as np
import pytest

import gpulab

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.skipif(not shutil.which("g++"), reason="needs g++"),
]
COMMON = """
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16;
typedef unsigned u32; typedef int s32; typedef unsigned long long u64; typedef long long s64;
"""


@pytest.fixture
def both(tmp_path):
    """`both(code, inputs, outputs)` runs `row(in, out)` of the code on each row, on both sides."""

    def run(code, inputs, results):
        cpp = {"u": "u64", "f": {4: "float", 8: "double"}[inputs.itemsize]}[inputs.dtype.kind]
        call = f"row(in + i * {inputs.shape[1]}, out + i * {results});"
        head = f'extern "C" ENTRY void k(const {cpp}* in, {cpp}* out, int n)'
        host = f"#include <math.h>\n#define DEVICE static\n#define ENTRY\n{COMMON}{code}\n{head}"
        (tmp_path / "k.cpp").write_text(f"{host} {{ for (int i = 0; i < n; ++i) {call} }}")
        flags = ["-O0", "-w", "-ffp-contract=off", "-shared", "-fPIC"]
        subprocess.run(["g++", *flags, "k.cpp", "-o", "k.so"], cwd=tmp_path, check=True)
        expected, found = (np.zeros((len(inputs), results), inputs.dtype) for _ in range(2))
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (inputs, expected))
        ctypes.CDLL(tmp_path / "k.so").k(*pointers, len(inputs))
        device = f"#define DEVICE __device__\n#define ENTRY __global__\n{COMMON}{code}\n{head}"
        device += f" {{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) {call} }}"
        kernel = gpulab.RawKernel(device, "k", options=("--fmad=false",))
        kernel((len(inputs) // 96 + 1,), (96,), (inputs, found, len(inputs)))
        return found, expected

    return run


class RandomProgram:
    """Branches, loops and calls over integers of all widths, with no undefined behaviour."""

    TYPES = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.variables = {f"v{index}": type for index, type in enumerate(self.TYPES)}

    def expression(self, depth=3):
        pick = self.random.choice
        if depth == 0:
            return pick([*self.variables, *self.variables, "3u", "0x80000000u", "cells[v0 % 4]"])
        a, b = self.expression(depth - 1), self.expression(pick([0, depth - 1]))
        wide, signed, real = pick(["u32", "u64"]), pick(["s32", "s64"]), pick(["float", "double"])
        return pick(
            [
                f"(({wide}){a} {pick('+-*&|^')} ({wide}){b})",
                f"(({wide}){a} {pick('+-*&|^')} ({wide}){b})",
                f"(({wide}){a} << ({b} & 31))",
                f"(({pick(self.TYPES)}){a} >> ({b} & 31))",
                f"(({wide}){a} {pick('/%')} (({wide}){b} | 1))",
                f"(({signed}){a} {pick('/%')} ({signed})(({b} & 0xFFFF) + 2))",
                f"(({signed}){a} {pick(['<', '>=', '=='])} ({signed}){b} ? {a} : {b})",
                f"(({pick(self.TYPES)}){a})",
                f"((s64)(({real})(s32){a} {pick('+-*/')} ({real})((u16){b} + 0.37f)))",
            ]
        )

    def statements(self, depth, in_loop=False):
        return " ".join(self.statement(depth, in_loop) for _ in range(self.random.randint(2, 3)))

    def statement(self, depth, in_loop):
        pick = self.random.choice
        variable, test = pick(list(self.variables)), f"{self.expression(1)} % 3 == 1"
        kind = pick(
            ["assign", "assign", "store", "call", "leave", *["if", "for", "switch"] * depth]
        )
        if kind == "if":
            then, otherwise = (self.statements(depth - 1, in_loop) for _ in range(2))
            return f"if ({test}) {{ {then} }} else {{ {otherwise} }}"
        if kind == "for":
            body = self.statements(depth - 1, True)
            return f"for (u32 i = (u32){self.expression(1)} % 5; i; --i) {{ {body} }}"
        if kind == "switch":
            cases = (f"case {n}: {self.statement(depth - 1, in_loop)}" for n in range(3))
            return f"switch ((u32){variable} % 4) {{ {' '.join(cases)} }}"
        if kind == "leave" and in_loop:
            return f"if ({test}) {pick(['break', 'continue', 'goto end'])};"
        if kind == "call":
            return f"{variable} ^= mix((u32){self.expression(1)} % 4, {self.expression(1)}, cells);"
        target = f"cells[(u32){variable} % 4]" if kind == "store" else variable
        return f"{target} = (u64){target} + (u64){self.expression()};"

    def code(self):
        variables = list(self.variables.items())
        return f"""
            DEVICE __attribute__((noinline)) u64 mix(u32 n, u64 x, u32* cells) {{
                if (n == 0) return x;
                u64 inner = mix(n - 1, x * 5 + cells[n], cells);
                cells[n] ^= inner;
                return x & 1 ? inner / (n + 1) : x - inner;
            }}
            DEVICE void row(const u64* in, u64* out) {{
                {" ".join(f"{type} {name} = in[{name[1]}];" for name, type in variables)}
                u32 cells[4] = {{1, 2, 3, 4}};
                {self.statements(3)} {self.statements(2)}
                end: {" ".join(f"out[{name[1]}] = {name};" for name, _ in variables)}
                for (int i = 0; i < 4; ++i) out[8 + i] = cells[i];
            }}"""


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_agree_bit_for_bit(both, seed):
    generator = np.random.default_rng(seed)
    edges = [0, 1, 2**64 - 1, *(2**bits - less for bits in (7, 15, 31, 32, 63) for less in (0, 1))]
    inputs = generator.integers(0, 2**64, (300, 8), np.uint64)
    inputs[:150] = generator.choice(np.array(edges, np.uint64), (150, 8))
    found, expected = both(RandomProgram(seed).code(), inputs, 12)
    assert (found == expected).all()
    assert len(np.unique(expected, axis=0)) > 250


# The largest errors in units of the last place, for floats and for doubles, from the tables of
# mathematical functions in NVIDIA's CUDA C++ Programming Guide.
ULPS = {
    **dict.fromkeys(["a + b", "a - b", "a * b", "a / b", "sqrt(a)", "fma(a, b, a)"], (0, 0)),
    **dict.fromkeys(["floor(a)", "ceil(a)", "trunc(a)", "rint(a)", "round(a)", "fabs(a)"], (0, 0)),
    **dict.fromkeys(["fmod(a, b)", "remainder(a, b)", "fdim(a, b)", "copysign(b, -b)"], (0, 0)),
    **dict.fromkeys(["ldexp(a, 37)", "logb(a)", "nextafter(a, b)", "(a < b) + (a != b)"], (0, 0)),
    **dict.fromkeys(["sin(a)", "cos(a)", "atan(a)", "erf(a)", "asin(a)", "acos(a)"], (2, 2)),
    **dict.fromkeys(["log(a)", "log2(a)", "log1p(a)", "expm1(a)", "cbrt(a)"], (1, 1)),
    **dict.fromkeys(["exp(a)", "exp2(a)", "exp10(a)", "log10(a)", "cosh(a)", "tanh(a)"], (2, 1)),
    **dict.fromkeys(["sinh(a)", "atan2(a, b)", "hypot(a, b)", "atanh(a)"], (3, 2)),
    **dict.fromkeys(["tan(a)", "pow(a, b)"], (4, 2)),
    **{"asinh(a)": (3, 3), "acosh(a)": (4, 3), "erfc(a)": (4, 5), "tgamma(a)": (5, 10)},
}


@pytest.mark.parametrize(("cpp", "dtype"), [("float", "f4"), ("double", "f8")])
def test_the_maths_library_is_within_its_stated_error(both, cpp, dtype):
    column, info, generator = int(dtype == "f8"), np.finfo(dtype), np.random.default_rng(0)
    # The host works in long double wherever the device is allowed an error.
    code = f"""
        #ifdef __CUDACC__
        typedef {cpp} Wide;
        #else
        typedef long double Wide;
        #define exp10 exp10l
        #endif
        DEVICE void row(const {cpp}* in, {cpp}* out) {{"""
    for index, (expression, ulps) in enumerate(ULPS.items()):
        type = "Wide" if ulps[column] else cpp
        code += f"{{ {type} a = in[0], b = in[1]; out[{index}] = {expression}; }}\n"
    edges = [0, -0.0, 1, -1, 0.5, -2.5, np.inf, -np.inf, np.nan, info.max, info.tiny, info.tiny / 8]
    inputs = generator.normal(size=(600, 2)) * 10.0 ** generator.choice([-5, 0, 1, 9, 30], (600, 2))
    inputs = np.array([*inputs, *((a, b) for a in edges for b in edges)], dtype)
    found, expected = both(code + "}", inputs, len(ULPS))

    def ordinal(numbers):
        bits = numbers.view(f"i{numbers.itemsize}").astype(object)
        return np.where(bits < 0, -(1 << info.bits - 1) - 1 - bits, bits)

    errors = abs(ordinal(found) - ordinal(expected))
    errors[np.isnan(found) & np.isnan(expected)] = 0
    worst = dict(zip(ULPS, errors.max(axis=0), strict=True))
    assert {name: error for name, error in worst.items() if error > ULPS[name][column]} == {}
