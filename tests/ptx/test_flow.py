from hypothesis import given, settings
from hypothesis import strategies as st

from gpulab import ptx
from gpulab.ptx.flow import FlowGraph


def graph_of(body):
    text = f".version 8.0 .target sm_75 .entry k() {{ .reg .pred p; .reg .b32 a, b, c; {body} }}"
    return FlowGraph(ptx.parse(text).kernels["k"])


def tags(graph, order):
    """Each test block starts with `mov.b32 a, tag`."""
    blocks = [graph.blocks[index].instructions for index in order]
    return [block[0].operands[1].value for block in blocks if block and block[0].opcode == "mov"]


def test_a_join_follows_its_branches_and_an_exit_its_loop_whatever_the_text_says():
    graph = graph_of("""
              mov.b32 a, 0; bra head;
        done: mov.b32 a, 5; ret;
        join: mov.b32 a, 4; bra head;
        head: mov.b32 a, 1; @p bra done;
              mov.b32 a, 2; @p bra join;
              mov.b32 a, 3; bra join;
    """)
    assert tags(graph, graph.convergent_order) == [0, 1, 2, 3, 4, 5]
    assert [sorted(tags(graph, body)) for body in graph.loops.values()] == [[1, 2, 3, 4]]


def test_a_guarded_write_does_not_end_a_live_range():
    graph = graph_of("mov.b32 a, 0; next: @p mov.b32 b, 1; mov.b32 c, 2; add.u32 a, b, c; ret;")
    assert graph.live_out()[0] == {"p", "b"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 11)), min_size=1, max_size=12))
def test_a_block_dominates_what_is_cut_off_without_it(jumps):
    graph = graph_of(
        "".join(
            f"L{index}: {'@p' * guarded} bra L{target % len(jumps)};"
            for index, (guarded, target) in enumerate(jumps)
        )
    )
    reachable = graph.reachable([0])
    assert sorted(graph.convergent_order) == sorted(reachable)
    for a in reachable:
        cut_off = reachable - graph.reachable([0], avoiding=[a])
        assert {b for b in reachable if graph.dominates(a, b)} == cut_off
