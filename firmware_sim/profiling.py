"""What a search costs on a board: counts from the emulator, and estimates from those."""

import dataclasses
import os
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from edge.errors import UsageError
from edge.gallery import Gallery
from edge.imaging.frame import Size
from edge.recognition.recogniser import StoredRecogniser
from edge.stages import EACH_QUERY, ONCE, STAGES
from edge.store.container import is_onnx
from edge.store.schema import write_gallery
from export.firmware.folder import exportable
from export.firmware.memory import flash_bytes
from firmware_sim import cost
from firmware_sim.bare_metal import Firmware, Footprint
from firmware_sim.boards import Board, Chip, find_any
from firmware_sim.cost import Range
from firmware_sim.counting import Counts, OutOfMemory, check_exit, count_marked
from firmware_sim.emulator import Emulator, usable_mb
from firmware_sim.formats import RawFrame
from firmware_sim.scaling import entry_bytes, scaled

PAPER_MULTIPLICATIONS = (576, 32.46, 6.48)
"""A block, in the region paper: for a Gaussian mixture, for its best codebook size, and for its smallest."""

SYSTEM_MB = 180
"""What the GPU, Linux and its services take: a Zero 2 W was seen with 329 of its 512 MB available."""

QVGA = 320, 240
"""A microcontroller's frame, unless another is given."""

BATTERY_WH = 10
"""About one 18650 cell."""

FilePath = str | os.PathLike[str]


class Stage(NamedTuple):
    name: str
    counts: Counts
    ms: Range
    """An estimate."""

    @classmethod
    def total(cls, name: str, stages: Sequence["Stage"]) -> "Stage":
        return cls(name, Counts.total([stage.counts for stage in stages]), Range.total(stage.ms for stage in stages))

    def as_json(self) -> dict[str, Any]:
        instructions, traffic = self.counts
        times = {"ms_low": self.ms.low, "ms_high": self.ms.high}
        return {"name": self.name, "instructions": instructions, **times, **(traffic._asdict() if traffic else {})}


class Search(NamedTuple):
    """What was profiled."""

    method: str
    onnx: bool
    images: int
    frame: Size | None
    k: int
    multiplications_per_block: float | None
    multiplications_per_query: int | None
    format: str = "yuv420"


@dataclasses.dataclass(frozen=True)
class Profile:
    """One search on one board. If it ran out of memory, it has no stages, and so no totals."""

    board: Board | Chip
    search: Search
    stages: Mapping[str, Stage] = dataclasses.field(default_factory=dict)
    first_query: Stage | None = None
    """The first query also pays for lazy imports and tables. `stages` has the second."""
    memory_bytes: int | None = None
    """The runtime's peak resident memory, or all the RAM that a microcontroller uses."""
    footprint: Footprint | None = None
    """A microcontroller's."""

    @property
    def available_bytes(self) -> int:
        return available_bytes(self.board)

    @property
    def fits(self) -> bool:
        if isinstance(self.board, Chip) and self.footprint and self.footprint.flash > self.board.flash_kib << 10:
            return False
        return self.memory_bytes is not None and self.memory_bytes <= self.available_bytes

    @property
    def query(self) -> Stage:
        """From the picture to the answer, in a program that is already running."""
        return Stage.total("a query", [self.stages[name] for name in EACH_QUERY])

    @property
    def cold_search(self) -> Stage:
        """From starting Python to the first answer."""
        return Stage.total("a cold search", [*(self.stages[name] for name in ONCE), *filter(None, [self.first_query])])

    @property
    def fps(self) -> Range:
        return Range(1000 / self.query.ms.high, 1000 / self.query.ms.low)

    @property
    def millijoules(self) -> Range:
        return cost.millijoules(self.query.ms, self.board)

    def watts(self, fps: float) -> Range:
        return cost.watts(self.query.ms, fps, self.board)

    def battery_hours(self, fps: float, watt_hours: float = BATTERY_WH) -> Range:
        watts = self.watts(fps)
        return Range(watt_hours / watts.high, watt_hours / watts.low)

    def as_json(self, fps: float = 10, watt_hours: float = BATTERY_WH) -> dict[str, Any]:
        fields = {"board": self.board.name, "calibrated": bool(self.board.corrections), **self.search._asdict()}
        fields |= {"paper_multiplications_per_block": PAPER_MULTIPLICATIONS}
        fields |= {"fits": self.fits, "memory_bytes": self.memory_bytes, "available_bytes": self.available_bytes}
        fields |= {f"{part}_bytes": size for part, size in (self.footprint._asdict() if self.footprint else {}).items()}
        fields["stages"] = [stage.as_json() for stage in self.stages.values()]
        if self.stages:
            fields |= {"query": self.query.as_json(), "cold_search": self.cold_search.as_json(), "watts_at_fps": fps}
            estimates = {"fps": self.fps, "mj": self.millijoules, "watts": self.watts(fps)}
            for name, (low, high) in (estimates | {"battery_hours": self.battery_hours(fps, watt_hours)}).items():
                fields |= {f"{name}_low": low, f"{name}_high": high}
        return fields


def available_bytes(board: Board | Chip) -> int:
    if isinstance(board, Chip):
        return board.ram_kib << 10
    return max(0, min(board.memory_mb - SYSTEM_MB, usable_mb(board))) << 20


def _count(emulator: Emulator, search: Search, arguments: list[str]) -> Profile:
    board, program = emulator.board, ["-P", "-m", "marked_search", *arguments]
    try:
        # An uncounted run leaves compiled modules behind, as installing does on a board.
        warm_up = emulator.run(program)
        check_exit(board, warm_up.returncode, warm_up.stderr)
        counts, memory = count_marked(emulator, program)
    except OutOfMemory:
        return Profile(board, search)
    marks = zip(STAGES + EACH_QUERY, counts, strict=True)
    stages = [Stage(name, counted, cost.milliseconds(counted, board, name)) for name, counted in marks]
    first_query = Stage.total("the first query", stages[len(ONCE) : len(STAGES)])
    return Profile(board, search, {stage.name: stage for stage in stages}, first_query, memory)


def _count_on_chip(chip: Chip, search: Search, stored: StoredRecogniser, frame: RawFrame) -> Profile:
    if (flash := flash_bytes(exportable(stored))) > 1.1 * (chip.flash_kib << 10):  # too far over to be in doubt
        return Profile(chip, search, footprint=Footprint(flash, 0, 0, len(frame.data)))
    with tempfile.TemporaryDirectory(prefix="edge-sim-") as folder:
        _, footprint, steps = Firmware.built(chip, stored, Path(folder)).search(frame, search.k, counted=True)
    counts = map(Counts, [0] * (len(STAGES) - len(steps)) + steps)  # it has nothing to start, open or decode
    stages = {name: Stage(name, one, cost.milliseconds(one, chip)) for name, one in zip(STAGES, counts, strict=True)}
    first_query = Stage.total("the first query", [stages[name] for name in EACH_QUERY])
    return Profile(chip, search, stages, first_query, footprint.ram, footprint)


def profile_boards(
    gallery: FilePath,
    image: FilePath,
    boards: Sequence[str | Board | Chip],
    *,
    k: int = 10,
    images: int | None = None,
    frame: Size | None = None,
    format: str = "yuv420",
) -> list[Profile]:
    """As `profile`, for several boards at once."""
    path, picture = os.fspath(gallery), os.fspath(image)
    onnx = is_onnx(path)
    if onnx and images is not None:
        raise UsageError("An ONNX gallery cannot be scaled. Profile the msgpack one, or convert a larger one.")
    chosen = [find_any(board) for board in boards]
    if format != "yuv420" and not all(isinstance(board, Chip) for board in chosen):
        raise UsageError(
            f"Only microcontrollers are profiled on {format} frames. Leave out --format, or the other boards."
        )
    if any(isinstance(board, Chip) for board in chosen):
        frame = frame or QVGA
    opened = Gallery.open(path)
    opened.search(picture, k)  # a bad picture is refused here, before anything is fetched
    method = opened.recogniser.method_name
    emulators = {board.name: Emulator.of(board, onnx=onnx) for board in chosen if isinstance(board, Board)}
    count = len(opened) if images is None else images

    def has_room(board: Board | Chip) -> bool:
        most = board.flash_kib << 11 if isinstance(board, Chip) else usable_mb(board) << 20
        return (onnx and isinstance(board, Board)) or count * entry_bytes(opened.stored.data) < most

    if not any(map(has_room, chosen)):
        return [Profile(board, Search(method, onnx, count, frame, k, None, None, format)) for board in chosen]
    with tempfile.TemporaryDirectory(prefix="edge-sim-") as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        if images is not None:
            path = str(Path(folder, "scaled.msgpack"))
            opened = Gallery.of(scaled(opened.tables.data, images))
            write_gallery(opened.tables.data, path)
        if raw := frame and RawFrame.showing(picture, frame, format):
            picture = str(Path(folder, "frame.yuv"))
            Path(picture).write_bytes(raw.data)
        facts = opened.recogniser.info()
        multiplications = facts.get("multiplications_per_block"), facts.get("multiplications_per_query")
        search = Search(method, onnx, count, frame, k, *multiplications, format)
        arguments = [path, str(k), picture, *map(str, frame or ())]

        def one(board: Board | Chip) -> Profile:
            if not has_room(board):
                return Profile(board, search)
            if isinstance(board, Chip) and raw:
                return _count_on_chip(board, search, opened.stored, raw)
            return _count(emulators[board.name], search, arguments)

        return list(pool.map(one, chosen))


def profile(
    gallery: FilePath,
    image: FilePath,
    board: str | Board | Chip,
    *,
    k: int = 10,
    images: int | None = None,
    frame: Size | None = None,
    format: str = "yuv420",
) -> Profile:
    """Count one search of a gallery file on an emulated board.

    images: scale the gallery to this many entries first.
    frame: search for a YUV420 camera frame of this width and height that shows the image, and not for its file.
    format: of a microcontroller's frame, which is 320×240 unless another is given.
    """
    return profile_boards(gallery, image, [board], k=k, images=images, frame=frame, format=format)[0]
