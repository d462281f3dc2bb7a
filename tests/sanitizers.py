"""The C kernels under AddressSanitizer and UBSan."""

import os
import subprocess
from pathlib import Path

SOURCES = sorted((Path(__file__).parents[1] / "edge/engine/c").rglob("*.c"))


def _gcc_runtime():
    names = ("libasan.so", "libubsan.so")
    return ":".join(subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip() for name in names)


def sanitized_environment(folder, runtime=None):
    """Compile the kernels into folder, and return the environment in which Python runs them. Any fault aborts.

    runtime: the sanitizers' library, if not GCC's own.
    """
    library = Path(folder).absolute() / "sanitized.so"
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-nodefaultlibs"]
    subprocess.run(["gcc", "-std=c99", "-O1", "-g1", "-shared", "-fPIC", *checks, *SOURCES, "-o", library], check=True)
    return os.environ | {
        "EDGE_KERNELS": "",
        "EDGE_KERNELS_LIBRARY": str(library),
        "LD_PRELOAD": runtime or _gcc_runtime(),
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:abort_on_error=1",  # Python frees little on its way out
        "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
        "PYTHONMALLOC": "malloc",  # so that bytes objects get guard zones too
    }
