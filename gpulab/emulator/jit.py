"""Turns LLVM IR into machine code for this CPU, keeps it on disk, and loads it."""

import functools
import subprocess
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from gpulab import cache
from gpulab.errors import Error

_PACKAGE = Path(__file__).parent
_addresses: dict[str, int] = {}


@functools.cache
def llvm() -> Any:
    import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


@functools.cache
def _host() -> tuple[str, str, str, tuple[int, ...]]:
    binding = llvm()
    features = binding.get_host_cpu_features().flatten()
    return (
        binding.get_process_triple(),
        binding.get_host_cpu_name(),
        features,
        binding.llvm_version_info,
    )


def new_target_machine() -> Any:
    triple, cpu, features, _ = _host()
    target = llvm().Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=2, codemodel="jitdefault", jit=True)


_target_machine = functools.cache(new_target_machine)


@functools.cache
def _engine() -> Any:
    return llvm().create_mcjit_compiler(llvm().parse_assembly(""), new_target_machine())


def _machine_code(text: str) -> bytes:
    module = llvm().parse_assembly(text)
    module.triple = _host()[0]
    module.verify()
    code: bytes = _target_machine().emit_object(module)
    return code


def load_handlers(sources: Mapping[str, str]) -> dict[str, int]:
    """The address of each handler, given its name and its IR. A name must determine the IR."""
    missing = [name for name in sources if name not in _addresses]
    # Compile first: an interrupt must not leave a symbol half loaded.
    codes = [
        cache.fetch(
            "handlers", cache.key(name, _host()), functools.partial(_machine_code, sources[name])
        )
        for name in missing
    ]
    _link(codes, missing)
    return {name: _addresses[name] for name in sources}


def _link(codes: list[bytes], names: list[str]) -> None:
    # Objects that are finalised together share pages, which spares the instruction cache.
    for code in codes:
        _engine().add_object_file(llvm().ObjectFileRef.from_data(code))
    _engine().finalize_object()
    _addresses.update({name: _engine().get_function_address(name) for name in names})


@functools.cache
def _core_version() -> str:
    shared = [_PACKAGE / name for name in ("records.py", "state.py", "model.py")]
    sources = [path.read_bytes() for path in shared + sorted((_PACKAGE / "core").glob("*.py"))]
    return cache.key(sources, metadata.version("numba"), _host())


@functools.cache
def core_function(part: str, name: str) -> int:
    """The address of an entry point of `gpulab.emulator.core.<part>`."""
    _load_core(part)
    address: int = _engine().get_function_address(f"gpulab_{name}")
    return address


@functools.cache
def _load_core(part: str) -> None:
    key = cache.key(part, _core_version())
    _link([cache.fetch("core", key, functools.partial(_build_core, part))], [])


def _build_core(part: str) -> bytes:
    """Numba runs in a process of its own, out of reach of the user's Numba settings."""
    print(
        f"gpulab: compiling the emulator's {part} for this CPU, once", file=sys.stderr, flush=True
    )
    script = (
        "import sys; sys.path[:] = sys.argv[2:]; "
        "from gpulab.emulator.core.build import main; main(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, part, str(_PACKAGE.parents[1]), *sys.path]
    build = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if build.returncode:
        raise Error(f"the emulator did not compile:\n{build.stderr.decode(errors='replace')}")
    return build.stdout
