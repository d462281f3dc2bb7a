"""Boards are data: the built-in boards.toml, and the user's own TOML files."""

import dataclasses
import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from edge.errors import EdgeError, UsageError
from edge.stages import STAGES
from firmware_sim.targets import CORES, TARGETS, Core, Target


@dataclasses.dataclass(frozen=True)
class Board:
    """What emulation and the cost model need to know. boards.toml explains each field."""

    name: str
    title: str
    target: Target
    cpu: str
    cores: int
    mhz: float
    memory_mb: int
    mips: float
    line_bytes: int
    l1_kib: int
    l2_kib: int
    copy_mb_s: float
    near_miss_ns: float
    far_miss_ns: float
    idle_watts: float
    busy_watts: float
    corrections: Mapping[str, list[float]] = dataclasses.field(default_factory=dict)
    """For a stage, the measured low and high times as multiples of the model's middle estimate."""


@dataclasses.dataclass(frozen=True)
class Chip:
    """A microcontroller, which runs the C library with no system."""

    name: str
    title: str
    target: Core
    mhz: float
    mips: float
    flash_kib: int
    ram_kib: int
    idle_watts: float
    busy_watts: float
    cores: ClassVar[int] = 1
    corrections: ClassVar[Mapping[str, list[float]]] = {}


_KINDS = {field.name: field.type for kind in (Board, Chip) for field in dataclasses.fields(kind)}
_TARGETS: dict[str, Target | Core] = {**TARGETS, **CORES}
_POWERS_OF_TWO = {"line_bytes": (16, 256), "l1_kib": (1, 2**10), "l2_kib": (1, 2**16)}


def user_folder() -> Path:
    """EDGE_SIM_BOARDS, or `edge-sim/boards` in the user's configuration."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "edge-sim" / "boards"
    return Path(os.environ.get("EDGE_SIM_BOARDS") or usual)


def _positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


def _expected(key: str, value: Any) -> str | None:
    """What a key's value should have been, or None if it is fine."""
    if key == "target":
        return None if value in list(_TARGETS) else f"one of {', '.join(_TARGETS)}"
    if key == "corrections":
        pairs = list(value.values()) if isinstance(value, dict) and value.keys() <= set(STAGES) else [None]
        fine = all(isinstance(p, list) and len(p) == 2 and all(map(_positive, p)) and p[0] <= p[1] for p in pairs)
        return None if fine else f"[low, high] factors for any of {', '.join(STAGES)}"
    if key in _POWERS_OF_TWO:
        low, high = _POWERS_OF_TWO[key]
        fine = type(value) is int and low <= value <= high and value.bit_count() == 1
        return None if fine else f"a power of two from {low} to {high}"
    if _KINDS[key] is str:
        return None if isinstance(value, str) else "text in quotes"
    if _KINDS[key] is int:
        return None if type(value) is int and value > 0 else "a positive whole number"
    return None if _positive(value) else "a positive number"


def _board(name: str, table: Any, known: Mapping[str, Board | Chip]) -> Board | Chip:
    if not isinstance(table, dict):
        raise ValueError(f"{name} stands outside a board. Begin with a line such as [my-board]")
    values: dict[str, Any] = {}
    if (like := table.pop("like", None)) is not None:
        if like not in list(known):
            raise ValueError(f"[{name}] is like {like!r}, which is none of {', '.join(known)}")
        values = vars(known[like]) | {"target": known[like].target.name}
    values |= {"title": name, "corrections": {}} | table  # another board's corrections held for that one alone
    kind = Chip if values.get("target") in list(CORES) else Board
    keys = [field.name for field in dataclasses.fields(kind)][1:]
    for key, value in table.items():
        if key not in keys:
            raise ValueError(f"[{name}] has the key {key}, which is none of like, {', '.join(keys)}")
        if expected := _expected(key, value):
            raise ValueError(f"[{name}] has {key} = {value!r}, expected {expected}")
    if missing := [key for key in keys if key not in values]:
        raise ValueError(f'[{name}] lacks {", ".join(missing)}. Add them, or a line such as like = "pi4"')
    if values["busy_watts"] <= values["idle_watts"]:
        raise ValueError(f"[{name}] must have busy_watts above idle_watts")
    values["target"] = _TARGETS[values["target"]]
    return kind(name, *(values[key] for key in keys))


def all_boards() -> dict[str, Board | Chip]:
    """The built-in boards, then the user's, file by file in order of name. A later one replaces its namesake."""
    known: dict[str, Board | Chip] = {}
    for path in [Path(__file__).with_name("boards.toml"), *sorted(user_folder().glob("[!.]*.toml"))]:
        try:
            for name, table in tomllib.loads(path.read_text("utf-8-sig")).items():
                known[name] = _board(name, table, known)
        except ValueError as error:
            raise EdgeError(f"{path}: {error}.") from None
    return known


def find_any(board: str | Board | Chip) -> Board | Chip:
    if not isinstance(board, str):
        return board
    known = all_boards()
    if board not in known:
        raise UsageError(f"There is no board {board!r}. Choose from {', '.join(known)}.")
    return known[board]


def find_board(board: str | Board) -> Board:
    """One that runs Python."""
    if isinstance(found := find_any(board), Chip):
        raise UsageError(f"{found.name} is a microcontroller, with no Python. It serves `run` and `profile` only.")
    return found
