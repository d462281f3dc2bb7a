"""Running Debian's ARM Python, with this installation's `edge` and its cross-compiled kernels, under qemu."""

import dataclasses
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import edge
from edge.errors import EdgeError
from firmware_sim.boards import Board, find_board
from firmware_sim.cache import cached, digest
from firmware_sim.compiler import kernel_library
from firmware_sim.roots import PYTHON, onnxruntime_folder, system_root
from firmware_sim.targets import Target

GUEST_BASE = 1 << 44
"""Where the guest's address space lies in qemu's own, so that its memory can be told from qemu's."""

_MOST_32_BIT_MB = 3072  # what Linux leaves to a 32-bit process


def find_qemu(target: Target) -> str:
    """The emulator for a target, or an EdgeError that says what this host lacks."""
    if sys.platform != "linux":
        raise EdgeError(
            "Emulation needs Linux. Run edge-sim on Debian or Ubuntu, or in a container, VM or WSL 2 with one."
        )
    found = shutil.which(target.qemu) or shutil.which(f"{target.qemu}-static")
    if found is None:
        raise EdgeError(f"Emulation needs {target.qemu}. Run: sudo apt install qemu-user")
    return found


def usable_mb(board: Board) -> int:
    """The cap on the guest's address space."""
    return min(board.memory_mb, _MOST_32_BIT_MB) if board.target.bits == 32 else board.memory_mb


def _runtime() -> Path:
    """Copies of `edge` and the guest modules. Where they are installed, the guest might find the host's numpy."""
    package = Path(edge.__file__).parent
    guest = sorted(Path(__file__).with_name("guest").glob("[!_]*.py"))
    files = sorted([*package.rglob("*.py"), *package.rglob("*.h"), *package.rglob("*.msgpack"), *guest])

    def copy(into: Path) -> None:
        shutil.copytree(package, into / "edge", ignore=shutil.ignore_patterns("__pycache__", "*.so", "*.c"))
        for module in guest:
            shutil.copy(module, into)

    return cached(f"runtimes/{digest([], files)}", copy)


@dataclasses.dataclass(frozen=True)
class Emulator:
    """A board, ready to start."""

    board: Board
    qemu: str
    root: Path
    environment: Mapping[str, str]
    """The guest's whole environment."""

    @classmethod
    def of(cls, board: str | Board, *, vectorised: bool = True, onnx: bool = False) -> "Emulator":
        """Fetch and compile whatever the cache lacks.

        vectorised: False gives kernels in plain C, with no NEON. onnx: whether the guest has onnxruntime.
        """
        board = find_board(board)
        target = board.target
        qemu = find_qemu(target)
        cores = subprocess.run([qemu, "-cpu", "help"], capture_output=True, text=True).stdout.split()
        if board.cpu not in cores:
            raise EdgeError(f"{qemu} has no core {board.cpu!r}, which {board.name} names. See: {target.qemu} -cpu help")
        packages = [_runtime(), onnxruntime_folder(target)] if onnx else [_runtime()]
        root = system_root(target)
        libraries = root / "usr" / "lib" / target.triplet
        inherited = {name: os.environ[name] for name in ("EDGE_KERNELS", "PATH", "TZ") if name in os.environ}
        environment = inherited | {
            "EDGE_KERNELS_LIBRARY": str(kernel_library(target, vectorised)),
            "EDGE_SIM_TAKEN_MB": str(4096 - usable_mb(board) if target.bits == 32 else 0),
            "LANG": "C.UTF-8",
            "LD_LIBRARY_PATH": f"{libraries / 'blas'}:{libraries / 'lapack'}",
            "MALLOC_ARENA_MAX": "1",  # each arena would take 64 MB of the capped address space
            "ORT_DISABLE_TELEMETRY": "1",  # else onnxruntime reports to its makers
            "PYTHONHASHSEED": "0",
            "PYTHONHOME": str(root / "usr"),
            "PYTHONNOUSERSITE": "1",
            "PYTHONPATH": ":".join(map(str, packages)),
        }
        return cls(board, qemu, root, environment)

    def command(self, arguments: Sequence[str | Path], options: Sequence[str] = ()) -> list[str]:
        """The command line for `python ARGUMENTS`, to be started with `environment`. options are qemu's."""
        machine = ["-cpu", self.board.cpu, "-B", hex(GUEST_BASE), "-seed", "0"]
        if self.board.target.bits == 64:  # guest/sitecustomize.py caps the others
            machine += ["-R", f"{self.board.memory_mb}M"]
        python = self.root / "usr" / "bin" / f"python{PYTHON}"
        return [self.qemu, *machine, *options, "-L", str(self.root), str(python), *map(str, arguments)]

    def become(self, arguments: Sequence[str | Path]) -> NoReturn:
        """Replace this process with `python ARGUMENTS`, which so gets its streams and its signals."""
        os.execve(self.qemu, self.command(arguments), self.environment)

    def run(self, arguments: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
        """Run `python ARGUMENTS` to its end, and keep what it prints."""
        return subprocess.run(
            self.command(arguments), env=self.environment, capture_output=True, text=True, errors="replace"
        )
