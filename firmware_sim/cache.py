"""The folder of fetched and compiled things. Each is there whole or not at all."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from edge.errors import EdgeError


def folder() -> Path:
    """EDGE_SIM_CACHE, or `edge-sim` in the user's cache."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edge-sim"
    return Path(os.environ.get("EDGE_SIM_CACHE") or usual).absolute()


def digest(words: Iterable[str], files: Iterable[Path] = ()) -> str:
    """A short name for whatever these settings and files make."""
    contents = [(file.name, hashlib.sha256(file.read_bytes()).digest()) for file in files]
    return hashlib.sha256(repr((list(words), contents)).encode()).hexdigest()[:12]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's folder of this name. If it is not there, `make` first fills an empty one."""
    import fcntl  # absent on Windows, which must get as far as being told that it cannot emulate

    path = folder() / name
    if path.is_dir():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.is_dir():
            shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
            partial.mkdir()
            try:
                make(partial)
                partial.rename(path)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return path


def output_of(command: Sequence[str | Path], failure: str) -> str:
    """Run a tool. If it fails, raise `failure` with the tool's own first complaint."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if result.returncode:
        lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
        complaints = [line for line in lines if line.startswith("E:") or "error:" in line.lower()]
        raise EdgeError(f"{failure}: {(complaints or lines[-1:])[0].strip()}")
    return result.stdout
