"""CUDA C++ to PTX with NVRTC, which needs no GPU. Both devices run what this module produces."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gpulab import cache
from gpulab.errors import CompileError
from gpulab.runtime import signatures, sources, toolkit
from gpulab.runtime.signatures import CType
from gpulab.runtime.sources import Source

_CACHE_FORMAT = 1
_ARCHITECTURE_FLAGS = ("-arch", "--gpu-architecture")
_NAME_MAP = "__nv_name_map"  # what NVRTC calls the file that it makes of the name expressions
_HOST_CODE_HINT = (
    "Only device code is compiled: remove main() and the other host code, and launch the kernel "
    "from Python."
)


@dataclass(frozen=True)
class Program:
    """PTX, and what is known about the C++ that it came from."""

    ptx: str
    name: str
    files: Mapping[str, str] = field(default_factory=dict)  # text by the name in `.file`
    symbols: Mapping[str, str] = field(default_factory=dict)  # PTX symbol by C++ name
    types: Mapping[str, tuple[CType, ...]] = field(default_factory=dict)  # by PTX symbol
    declarations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by PTX symbol
    warnings: str = ""

    @property
    def ptx_name(self) -> str:
        """What messages call the PTX, so that its lines are not taken for those of the C++."""
        return f"{self.name} (PTX)" if self.files else self.name


@dataclass(frozen=True)
class _Output:
    ptx: str  # empty after an error
    log: str
    mangled: dict[str, str]  # by name expression


def compile_source(source: Source) -> Program:
    if "\0" in source.text:
        raise CompileError(f"{source.name} is not text: it holds a zero byte")
    if len(source.text) > sources.MAX_SOURCE_BYTES:
        raise CompileError(f"{source.name} is larger than {sources.MAX_SOURCE_BYTES >> 20} MiB")
    files, cacheable = sources.gather(source)
    declared = [kernel for text in files.values() for kernel in sources.declarations(text)]
    key = cache.key(_CACHE_FORMAT, toolkit.find().fingerprint, source, _options(source), files)
    if cacheable and (entry := cache.read("ptx", key)):
        output = _Output(**json.loads(entry))
    else:
        output = _compile(source, [kernel.name for kernel in declared if not kernel.is_template])
        # A header saved while NVRTC ran must not leave its new code under the old key.
        if cacheable and sources.gather(source)[0] == files:
            cache.write("ptx", key, json.dumps(asdict(output)).encode())

    symbols = {n: s for n, s in output.mangled.items() if signatures.PROBE_NAMESPACE not in n}
    types = {
        symbol: signatures.decode(probed)
        for name, symbol in symbols.items()
        if (probed := output.mangled.get(signatures.probe(name)))
    }
    written = {kernel.name: kernel.parameters for kernel in declared}
    declarations = {s: written.get(n.partition("<")[0], ()) for n, s in symbols.items()}
    return Program(output.ptx, source.name, files, symbols, types, declarations, output.log)


def _compile(source: Source, guessed_kernels: list[str]) -> _Output:
    """Compile, probing every kernel's signature.

    The probes need the kernels' names beforehand. Those read from the text are nearly always
    right, so NVRTC runs once. Wrong guesses are dropped, and kernels made by macros are added.
    """
    names = list(dict.fromkeys([*source.name_expressions, *guessed_kernels]))
    refused: set[str] = set()
    while True:
        wanted = [e for name in names for e in (name, signatures.probe(name)) if e not in refused]
        output = _run_nvrtc(source, wanted)
        if not output.ptx:
            blamed = {e for e in wanted if f"nv_mangled_name {e}\n" in output.log}
            errors = _diagnostics(output.log, "error")
            if errors or not blamed:
                raise CompileError(_explain(source, errors or output.log))
            if missing := [name for name in source.name_expressions if name in blamed]:
                raise CompileError(f"{source.name} has no kernel that {missing[0]!r} names")
            refused |= blamed
            continue
        unprobed = set(re.findall(r"\.entry\s+([\w$]+)", output.ptx)) - {*output.mangled.values()}
        more = sorted({signatures.plain_name(symbol) for symbol in unprobed} - {*names})
        if not (more := [name for name in more if not name.startswith("_Z")]):
            warnings = _diagnostics(output.log, "warning")
            return _Output(_tidy(output.ptx, source), warnings, output.mangled)
        names += more


def _options(source: Source) -> list[str]:
    chosen = sources.option_values(source.options, *_ARCHITECTURE_FLAGS)
    architecture = chosen[-1].replace("sm_", "compute_") if chosen else "compute_75"
    own = [
        re.sub(r"(?<=std=c\+\+)(03|11)", "14", option)  # the probe is a variable template
        for option in source.options
        if not option.startswith(_ARCHITECTURE_FLAGS) and option not in chosen
    ]
    return [
        f"--gpu-architecture={architecture}",
        "--generate-line-info",
        "--device-as-default-execution-space",
        f"--pre-include={toolkit.PROBE}",
        *own,
        *(f"--include-path={folder}" for folder in toolkit.find().include_dirs),
    ]


def _run_nvrtc(source: Source, name_expressions: Sequence[str]) -> _Output:
    from cuda.bindings import nvrtc

    headers = {**toolkit.SHORT_SHIMS, **source.headers}
    _, program = nvrtc.nvrtcCreateProgram(
        source.text.encode(errors="replace"),
        os.fsencode(source.name),
        len(headers),
        [text.encode(errors="replace") for text in headers.values()],
        [name.encode() for name in headers],
    )

    def fetch(what: str) -> str:
        buffer = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.rstrip(b"\0").decode(errors="replace")

    try:
        for expression in name_expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        options = [os.fsencode(option) for option in _options(source)]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            return _Output("", fetch("ProgramLog") or status.name, {})
        mangled = {
            expression: nvrtc.nvrtcGetLoweredName(program, expression.encode())[1].decode()
            for expression in name_expressions
        }
        return _Output(fetch("PTX"), fetch("ProgramLog"), mangled)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _tidy(ptx: str, source: Source) -> str:
    """Remove the probes, and name each file as `sources.gather` does."""
    in_memory = (source.name, *source.headers, *toolkit.SHORT_SHIMS)
    folders = (Path.cwd(), Path(source.name).parent)
    names = {str(folder / name): name for folder in folders for name in in_memory}

    def rename(match: re.Match[str]) -> str:
        path = os.path.normpath(_unescape(match[2]))
        return f'{match[1]}"{_escape(names.get(path, path))}"'

    if ".debug_info" not in ptx:  # which refers to every variable
        ptx = re.sub(rf"(?m)^[^\n]*\.global [^\n]*{signatures.PROBE_NAMESPACE}[^\n]*;\n", "", ptx)
    return re.sub(r'(?m)^(\s*\.file\s+\d+\s+)"((?:\\.|[^"\\])*)"', rename, ptx)


def _escape(path: str) -> str:
    """The assembler takes only ASCII."""
    octal = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(path))
    return octal.decode()


def _unescape(literal: str) -> str:
    return os.fsdecode(literal.encode().decode("unicode_escape").encode("latin-1"))


def _diagnostics(log: str, severity: str) -> str:
    """The messages of one severity that concern the user's code, with their notes."""
    kept, keeping = [], False
    for message in re.split(r"\n+(?=\S)", log):
        head = message.partition("\n")[0]
        if ": note" not in head:
            is_ours = head.startswith((_NAME_MAP, str(toolkit.PROBE)))
            # CUDA 13.0's libcu++ defines INFINITY and NAN again, to the values of our math.h.
            is_ours |= bool(re.search(r'libcxx.*redefinition of macro "(INFINITY|NAN)"', head))
            keeping = not is_ours and bool(re.search(rf": (\w+ )?{severity}\b", head))
        if keeping:
            kept.append(message.rstrip())
    return "\n".join(kept)


def _explain(source: Source, errors: str) -> str:
    has_host_code = re.search(r"<<<|\bint\s+main\s*\(", source.text)
    return errors.strip() + (f"\n{_HOST_CODE_HINT}" if has_host_code else "")
