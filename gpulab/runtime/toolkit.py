"""Where NVRTC and CUDA's headers are, and the standard headers that NVRTC lacks."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from gpulab.errors import UnsupportedError

_HERE = Path(__file__).resolve().parent
PROBE = _HERE / "probe.cuh"
SHIMS = _HERE / "include"

_FROM_LIBCUDACXX = "array functional limits numeric tuple type_traits utility"
_BUILT_IN = "assert.h cassert ctime device_functions.h initializer_list new stdbool.h time.h"
# Pasted code includes these for its main(). They are empty, so only using them is an error.
_HOST_ONLY = "chrono fstream iomanip iostream random sstream string sys/time.h unistd.h vector"

# The shims that are too short to deserve a file in include/.
SHORT_SHIMS = {
    **{
        f"c{name}": f"#include <{name}.h>\n"
        for name in ("float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string")
    },
    "inttypes.h": "#include <stdint.h>\n",
    "limits.h": "#include <cuda/std/climits>\n",
    **{
        name: f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"
        for name in _FROM_LIBCUDACXX.split()
    },
    "algorithm": (  # CUDA 13.0 has it only under an internal name
        "#if __has_include(<cuda/std/algorithm>)\n#include <cuda/std/algorithm>\n"
        "#else\n#include <cuda/std/__algorithm_>\n#endif\n"
        "namespace std { using namespace ::cuda::std; }\n"
    ),
    **dict.fromkeys(f"{_BUILT_IN} {_HOST_ONLY}".split(), "namespace std {}\n"),
}


@dataclass(frozen=True)
class Toolkit:
    version: tuple[int, int]
    include_dirs: tuple[str, ...]
    fingerprint: tuple[object, ...]  # changes whenever the compiler or one of its headers may have


def library_stamp(name: str) -> tuple[object, ...]:
    """Identify a CUDA library more closely than its version, which omits the patch level."""
    from cuda import pathfinder

    try:
        path = pathfinder.load_nvidia_dynamic_lib(name).abs_path
    except (pathfinder.DynamicLibNotFoundError, RuntimeError) as error:
        raise UnsupportedError(
            f"NVIDIA's library {name} cannot be loaded; reinstall gpulab with its dependencies"
        ) from error
    return (path, Path(path).stat().st_size) if path else ()


@functools.cache
def find() -> Toolkit:
    from cuda import pathfinder
    from cuda.bindings import nvrtc

    library = library_stamp("nvrtc")
    _, major, minor = nvrtc.nvrtcVersion()
    found = [pathfinder.find_nvidia_header_directory(name) for name in ("cudart", "cccl")]
    folders = (str(SHIMS), *(os.path.normpath(folder) for folder in found if folder))
    ours = [path.read_bytes() for path in (PROBE, *sorted(SHIMS.glob("*.h")))]
    # An upgrade rewrites the folders' entries, which changes their times.
    times = [Path(folder).stat().st_mtime_ns for folder in folders[1:]]
    fingerprint = (major, minor, library, folders, times, ours, SHORT_SHIMS)
    return Toolkit((major, minor), folders, fingerprint)


def is_library_file(path: str) -> bool:
    """Whether a file is CUDA's or a shim, so that its lines are charged to their caller."""
    folders = tuple(folder + os.sep for folder in find().include_dirs)
    return path in SHORT_SHIMS or os.path.normpath(path).startswith(folders)
