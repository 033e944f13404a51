"""A user's own step under every strategy."""

import re

import numpy as np
import pytest

import gpulab
from gpulab.recursion import Recursion

FIBONACCI = """
struct Frame { int n; };
__device__ void step(Frame frame, Walk<Frame>& walk) {
    if (frame.n < 2) return walk.emit(frame.n);
    walk.push({frame.n - 1});
    walk.push({frame.n - 2});
}"""

# A spine of `length` frames, each of which leaves a leaf on the stack. Padding lies between fields.
COMB = """
struct Frame { short length; double weight; };
__device__ void step(Frame frame, Walk<Frame>& walk, const double* factors) {
    if (frame.length == 0) return walk.emit(frame.weight * factors[walk.task], 1);
    walk.push({short(frame.length - 1), frame.weight + 1});
    walk.push({0, frame.weight});
}"""

ENDLESS = """
struct Frame { int state; };
__device__ void step(Frame frame, int branch, Walk<Frame>& walk) {
    if (frame.state == 0) walk.push({branch == 0});
    if (frame.state > 1) walk.push({frame.state + 1});
}
__device__ bool skip(Frame& frame, int& branch) { frame.state = 0, branch = 1; return true; }"""


def test_fibonacci(device, unlinked_strategy):
    expected = [0, 1]
    while len(expected) < 16:
        expected.append(sum(expected[-2:]))
    fibonacci = Recursion(FIBONACCI, children=2)
    assert fibonacci.run(range(16), **unlinked_strategy).tolist() == expected


def test_deep_stacks_spill_without_a_race(on_emulator, explicit_stack):
    children = 5 if explicit_stack["placement"] == "global" else 2  # in memory, or in registers
    comb = Recursion(COMB, children=children, dtype=float, width=2)
    lengths, factors = np.arange(0, 257, 8), np.arange(33.0)
    with gpulab.sanitize(strict=True):
        sums = comb.run(lengths, factors, **explicit_stack)
    np.testing.assert_array_equal(sums.T, [factors * lengths * (lengths + 1) / 2, lengths + 1])


@pytest.mark.parametrize("stack", ["thread", "recursive"])
def test_a_list_comes_in_the_order_of_the_pushes(device, stack):
    leaves = Recursion(FIBONACCI, children=2, combine="list")
    tasks, values = leaves.run([4, 0], stack=stack)
    assert (tasks.tolist(), values.tolist()) == ([0] * 5 + [1], [1, 0, 1, 1, 0, 0])


def test_an_endless_recursion_is_stopped_at_the_stated_depth(device, strategy):
    endless = Recursion(ENDLESS, children=2)
    for state in (0, 2):  # in circles, and straight down
        with pytest.raises(gpulab.KernelError, match=r"task 0 .* max_depth=256"):
            endless.run([state], **strategy)
    assert gpulab.limits().stack == 1024


def test_the_stated_depth_itself_is_allowed(device, unlinked_strategy):
    fibonacci = Recursion(FIBONACCI, children=2, max_depth=9)
    assert fibonacci.run([10], **unlinked_strategy) == [55]
    with pytest.raises(gpulab.KernelError, match=r"task 1 .* max_depth=9"):
        fibonacci.run([10, 11], **unlinked_strategy)


@pytest.mark.parametrize(
    ("code", "options", "run", "complaint"),
    [
        ("struct Frame {};", {}, {}, "must define .*step"),
        (FIBONACCI.replace("n - 2", "m"), {}, {}, r"step.cu\(6\)"),
        (FIBONACCI, {"children": 1}, {}, "more than children=1"),
        (FIBONACCI, {"combine": "max"}, {}, "'sum', 'list', 'smallest'"),
        (FIBONACCI, {}, {"roots": [3, 2.5]}, "row 1 .* cannot hold"),
        (FIBONACCI, {}, {"roots": [2**40]}, "row 0 .* cannot hold"),
        (FIBONACCI, {}, {"roots": [[1, 2]]}, "too many columns"),
        (FIBONACCI.replace("< 2", "< walk.bound()"), {}, {}, "needs combine='smallest'"),
        (FIBONACCI, {}, {"roots": ["3"]}, "must be numbers"),
        (FIBONACCI, {}, {"queries": [1]}, "Walk<Frame, Query>"),
        (FIBONACCI, {}, {"stack": "stackless"}, "skip links"),
        (COMB, {}, {}, r"takes const double ?\* ?factors; 0 were given"),
    ],
)
def test_a_mistake_is_named(device, code, options, run, complaint):
    with pytest.raises(gpulab.Error, match=complaint):
        Recursion(code, **{"children": 2} | options).run(**{"roots": [5]} | run)


def test_the_examples_in_the_manual_run_in_order(device, pytestconfig):
    page = (pytestconfig.rootpath / "docs/recursion.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 2
    exec(compile("\n".join(examples), "recursion.md", "exec"), {})


@pytest.mark.parametrize(("outlier", "kernel"), [(3, "sum_thread"), (20, "sum_block")])
def test_auto_learns_from_a_sample_whether_tasks_are_even(on_emulator, outlier, kernel):
    roots = np.where(np.arange(6000) % 1000, 3, outlier)
    with gpulab.profile() as profile:
        sums = Recursion(FIBONACCI, children=2).run(roots, stack="auto")
    assert set(sums) == {2, {3: 2, 20: 6765}[outlier]}
    assert profile.launches["kernel"].tolist() == ["count_warp", kernel]
