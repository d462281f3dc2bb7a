"""The C kernels under AddressSanitizer and UBSan."""

import os
import subprocess
from pathlib import Path

SOURCES = sorted((Path(__file__).parents[1] / "edge/kernels/c").glob("*.c"))


def sanitized_environment(folder):
    """Compile the kernels into folder, and return the environment in which Python runs them. Any fault aborts."""
    library = Path(folder).absolute() / "sanitized.so"
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(["gcc", "-std=c99", "-O1", "-g1", "-shared", "-fPIC", *checks, *SOURCES, "-o", library], check=True)
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    return os.environ | {
        "EDGE_KERNELS": "",
        "EDGE_KERNELS_LIBRARY": str(library),
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1",  # Python frees little on its way out
        "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
        "PYTHONMALLOC": "malloc",  # so that bytes objects get guard zones too
    }
