"""Correcting a board's estimates with the times that `edge-query bench` measured on the real one."""

import dataclasses
import json
import math
import re
from pathlib import Path
from typing import NamedTuple

from edge.errors import EdgeError, UsageError
from edge.imaging.frame import Size
from edge.stages import STAGES, fingerprint
from firmware_sim.boards import Board, find_board, user_folder
from firmware_sim.cost import Range
from firmware_sim.profiling import FilePath, Profile, profile
from firmware_sim.table import misfit

_MARGIN = 1.1  # on each side of what was measured, since a correction is carried over to other galleries
_HEADING = "# Written by edge-sim calibrate."


class Bench(NamedTuple):
    machine: str
    bits: int
    kernels: str
    gallery_crc32: int
    image_crc32: int
    frame: Size | None
    k: int
    ms: dict[str, Range]

    @classmethod
    def read(cls, path: FilePath) -> "Bench":
        try:
            fields = json.loads(Path(path).read_bytes())
            times = {
                stage["name"]: Range(float(stage["ms_low"]), float(stage["ms_high"])) for stage in fields["stages"]
            }
            ms = {name: times[name] for name in STAGES}
            width, height = map(int, fields["frame"] or (2, 2))
            sensible = all(0 < low <= high < math.inf for low, high in ms.values())
            if not (sensible and 2 <= min(width, height) <= max(width, height) <= 8192):
                raise ValueError
            machine = str(fields["machine"]), int(fields["bits"]), str(fields["kernels"])
            files = int(fields["gallery_crc32"]), int(fields["image_crc32"])
            return cls(*machine, *files, (width, height) if fields["frame"] else None, int(fields["k"]), ms)
        except (ValueError, KeyError, TypeError, OverflowError):
            raise EdgeError(f"{path} is not the output of edge-query bench --json.") from None


def _check_comparable(bench: Bench, gallery: FilePath, image: FilePath, board: Board) -> None:
    target = board.target
    if not bench.machine.startswith(("arm", "aarch64")) or bench.bits != target.bits:
        raise EdgeError(
            f"The bench ran on {bench.bits}-bit {bench.machine}, and {board.name} is {target.bits}-bit ARM. "
            "Run it on the board, or choose another board."
        )
    if bench.kernels != target.kernels:
        raise EdgeError(
            f"The bench used the {bench.kernels} kernels, and {board.name} is emulated with the {target.kernels} ones. "
            "Install the board's wheel from `make wheels`, and run it again."
        )
    for path, checksum in (gallery, bench.gallery_crc32), (image, bench.image_crc32):
        if fingerprint(path) != checksum:
            raise EdgeError(f"{path} is not the file that the bench timed. Copy that one from the board.")


def calibrate(bench: Bench, gallery: FilePath, image: FilePath, board: str | Board, name: str) -> tuple[Profile, Path]:
    """Save a board called name, whose estimates for this search are the measured times.

    Returns the uncorrected profile and the board's file.
    """
    board = dataclasses.replace(find_board(board), corrections={})
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name) or name == "all":
        raise UsageError(f"A board's name has letters, digits, - and _, and is not `all`. {name!r} will not do.")
    path = user_folder() / f"{name}.toml"
    if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
        raise EdgeError(f"{path} exists and calibrate did not write it, so it was left alone. Choose another --name.")
    _check_comparable(bench, gallery, image, board)
    modelled = profile(gallery, image, board, k=bench.k, frame=bench.frame)
    if not modelled.stages:
        raise EdgeError(misfit(modelled))
    # Whole, and not `like` another, so that it does not depend on the order of files. JSON's values are TOML's too.
    fields = {key: value for key, value in vars(board).items() if key not in ("name", "corrections")}
    fields["target"] = board.target.name
    lines = [_HEADING, f"[{name}]", *(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in fields.items())]
    lines += ["", f"[{name}.corrections]"]
    for stage in modelled.stages.values():
        if stage.name != "decoding" or bench.frame is None:  # wrapping a frame says nothing about decoding a file
            low, high = bench.ms[stage.name].times(1 / _MARGIN / stage.ms.middle, _MARGIN / stage.ms.middle)
            lines.append(f"{stage.name} = [{low:.4g}, {high:.4g}]")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return modelled, path
