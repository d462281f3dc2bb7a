"""Wheels for the boards: any wheel of edge-vq, with the kernels in it replaced by cross-compiled ones."""

import shutil
import sys
import tempfile
from pathlib import Path

from edge.errors import EdgeError
from firmware_sim.cache import output_of
from firmware_sim.compiler import LIBRARY_NAME, NEON_LIBRARY_NAME, kernel_library
from firmware_sim.targets import TARGETS, Target


def _libraries(target: Target) -> dict[str, Target]:
    """What each library of a wheel is compiled for. A 32-bit one has two, as setup.py explains."""
    if target.bits == 64:
        return {LIBRARY_NAME: target}
    return {LIBRARY_NAME: TARGETS["armv6"], NEON_LIBRARY_NAME: TARGETS["armv7"]}


def device_wheels(wheel: Path, folder: Path) -> list[Path]:
    """Write a wheel for each target into folder. The kernels are compiled from the sources inside the wheel."""
    tool: list[str | Path] = [sys.executable, "-m", "wheel"]
    made = []
    with tempfile.TemporaryDirectory(prefix="edge-sim-") as scratch:
        work = Path(scratch)
        output_of([*tool, "unpack", "--dest", work, wheel.absolute()], f"{wheel} cannot be unpacked")
        (tree,) = work.iterdir()
        kernels = tree / "edge" / "engine"
        if not (kernels / "c" / "include" / "edge_vq.h").exists():
            raise EdgeError(f"{wheel} is not a wheel of edge-vq.")
        folder.mkdir(parents=True, exist_ok=True)
        for target in TARGETS.values():
            (kernels / NEON_LIBRARY_NAME).unlink(missing_ok=True)
            for name, core in _libraries(target).items():
                shutil.copy(kernel_library(core, sources=kernels / "c"), kernels / name)
            output_of([*tool, "pack", "--dest-dir", work, tree], "The wheel cannot be packed")
            (packed,) = work.glob("*.whl")
            retag = [*tool, "tags", "--remove", "--platform-tag", f"linux_{target.machine}", packed]
            name = output_of(retag, "The wheel cannot be tagged").strip()
            made.append(Path(shutil.move(work / name, folder / name)))
    return made
