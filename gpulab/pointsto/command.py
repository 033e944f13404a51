"""`gpulab pointsto`: the sets of a C file, or a summary of a benchmark's."""

import sys
from collections.abc import Sequence
from pathlib import Path

from gpulab import pointsto
from gpulab.errors import ArgumentError


def run(
    source: Path,
    variables: Sequence[str],
    output: Path | None,
    include: Sequence[str],
    define: Sequence[str],
    cycles: str,
) -> None:
    if output and output.exists() and source.exists() and output.samefile(source):
        raise ArgumentError(f"the output would overwrite {source}")
    constraints = load(source, include, define)
    asked = [int(name) if name.isdecimal() else name for name in variables]
    for variable in asked:
        constraints.node(variable)  # a misspelt name should not wait for the solver
    for note in constraints.notes:
        print(f"note: {note}", file=sys.stderr)
    solution = pointsto.solve(constraints, cycles=cycles)
    if output:
        solution.write(output)
    if asked:
        sets = {str(variable): solution.targets(variable) for variable in asked}
    elif names := constraints._names:
        every = {names.labels[node]: solution.targets(node) for node in names.listed}
        sets = {name: targets for name, targets in every.items() if targets}
    else:
        sets = {}
    for name, targets in sets.items():
        print(f"{name} -> {{{', '.join(targets)}}}")
    if not sets and constraints._names:
        print("No variable points to anything.")
    elif not sets:
        print(
            f"{constraints.node_count:,} nodes, {len(constraints):,} constraints: "
            f"{solution.pair_count:,} pairs in {solution.nbytes / 2**20:,.1f} MiB "
            f"after {len(solution.rounds)} rounds"
        )


def load(
    source: Path, include: Sequence[str] = (), define: Sequence[str] = ()
) -> pointsto.Constraints:
    if source.suffix.lower() not in (".c", ".h", ".i"):
        return pointsto.read(source)
    from gpulab.pointsto.c.parsing import decode

    macros = {
        name: value if sign else "1" for name, sign, value in (d.partition("=") for d in define)
    }
    return pointsto.from_c(decode(source.read_bytes()), source, include=include, define=macros)
