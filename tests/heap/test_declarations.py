"""Declarations and the reading of the user's code. Nothing here is compiled."""

import numpy as np
import pytest

from gpulab import ArgumentError
from gpulab.heap import Array, Heap, Object, Ref
from gpulab.heap.functions import functions_in
from gpulab.heap.schema import Schema


class Tiny(Object):
    value: np.int64


def declare(name="Bad", bases=(Object,), **fields):
    return type(name, bases, {"__annotations__": fields})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"label": str}, r"Bad\.label has the unknown type str"),
        ({"count": int}, r"Bad\.count .* np\.int32"),
        ({"z": np.complex64}, r"Bad\.z has the unknown type complex64"),
        ({"other": Tiny}, r"Bad\.other .* Ref\[Tiny\]"),
        ({"other": Ref["Missing"]}, r"Bad\.other refers to 'Missing'"),
        ({"other": Ref}, r"Bad\.other has the unknown type Ref"),
        ({"x": "np.flaot32"}, r"Bad\.x has the unknown type 'np\.flaot32'"),
        ({"xs": Array[np.int32]}, r"Bad\.xs needs a type and a length"),
        ({"xs": Array[np.int32, 0]}, r"Bad\.xs needs a type and a length"),
        ({"xs": Array[Array[np.int32, 2], 2]}, r"Bad\.xs has the unknown type"),
        ({"new": np.int32}, r"Bad\.new is taken"),
        ({"ref": np.int32}, r"Bad\.ref is taken"),
        ({"größe": np.int32}, r"Bad\.größe must start with a letter and be ASCII"),
        ({"xs": Array[np.int64, 65]}, r"Bad has 520 bytes, too many for a block.* 512.*Tiny"),
    ],
)
def test_a_bad_field_is_refused_by_name(fields, message):
    with pytest.raises(ArgumentError, match=message):
        Heap([Tiny, declare(**fields)])


def test_bad_classes_and_settings_are_refused_by_name():
    class Shape(Object, abstract=True):
        pass

    class Preset(Object):
        x: np.int32 = 3

    for types, message in [
        ([declare(bases=(Tiny,), value=np.int32)], r"Bad\.value repeats an inherited field"),
        ([declare(bases=(Tiny, Shape))], "Bad has 2 base classes"),
        ([Tiny, declare("Tiny")], "two different classes are called Tiny"),
        ([Preset], r"Preset\.x has a default value"),
        ([Shape], "classes that are not abstract"),
        ([int], "not a class derived from"),
        (Tiny, "must be a list"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            Heap(types)
    with pytest.raises(ArgumentError, match="soa, aos, malloc, not 'SoA'"):
        Heap([Tiny], layout="SoA")
    with pytest.raises(ArgumentError, match=r"make<Tiny>\(\)"):
        Tiny()


def test_offsets_and_capacities_match_a_case_worked_out_by_hand():
    base = declare("Base", flag=bool, link="Ref[Base]", key=np.int32)
    child = declare("Child", (base,), tag=np.uint8, xs="Array[np.float32, 2]")
    schema = Schema([child, Tiny], "soa")
    cls = schema.find(child)
    assert {field.declared.name: field.offset for field in cls.fields} == {
        **{"link": 0, "key": 8, "flag": 12},
        **{"xs": 16, "tag": 24},
    }
    assert (cls.bytes, schema.capacity(cls), schema.block_bytes) == (32, 16, 64 + 512)
    assert {c.name: c.start for c in schema.columns(cls)}["xs[1]"] == 64 + 16 * 20
    assert schema.find(base).is_abstract


def test_functions_are_found_among_everything_else():
    code = """
    // __device__ void commented(int i) {}
    const char* text = "void quoted(int i) {";
    struct Helper { __device__ void method(int i) {} };
    template <class T> __device__ void generic(int i, T x) {}
    __global__ void kernel(int i) {}
    __device__ void by_reference(int i, int& out) {}
    __device__ int returns(int i) { return 1'000; }
    __device__ void declared(int i);
    __device__ __forceinline__ void
    plain(unsigned i, const float* __restrict__ xs, long long, int k = 3) { if (i) { } }
    namespace sim { static __device__ void nested(const Ref<Node>& n, Pair<int, int> p) {} }
    #if FAST
    #else
    __device__ void slow(size_t i, float weights[]) {}
    #endif
    """
    found = [(f.name, f.subject, f.arguments, f.conditions) for f in functions_in(code)]
    assert found == [
        ("plain", None, ("xs", "argument2", "k"), ()),
        ("sim::nested", "Node", ("p",), ()),
        ("slow", None, ("weights",), ("#if FAST\n#else",)),
    ]
