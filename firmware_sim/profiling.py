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
from edge.stages import EACH_QUERY, ONCE, STAGES, CameraBuffer
from edge.store.container import is_onnx
from edge.store.schema import write_gallery
from firmware_sim import cost
from firmware_sim.boards import Board, find_board
from firmware_sim.cost import Range
from firmware_sim.counting import Counts, OutOfMemory, check_exit, count_marked
from firmware_sim.emulator import Emulator, usable_mb
from firmware_sim.scaling import entry_bytes, scaled

PAPER_MULTIPLICATIONS = (576, 32.46, 6.48)
"""A block, in the region paper: for a Gaussian mixture, for its best codebook size, and for its smallest."""

SYSTEM_MB = 180
"""What the GPU, Linux and its services take: a Zero 2 W was seen with 329 of its 512 MB available."""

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


@dataclasses.dataclass(frozen=True)
class Profile:
    """One search on one board. If it ran out of memory, it has no stages, and so no totals."""

    board: Board
    search: Search
    stages: Mapping[str, Stage] = dataclasses.field(default_factory=dict)
    first_query: Stage | None = None
    """The first query also pays for lazy imports and tables. `stages` has the second."""
    memory_bytes: int | None = None
    """The runtime's peak resident memory."""

    @property
    def available_bytes(self) -> int:
        return available_bytes(self.board)

    @property
    def fits(self) -> bool:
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

    def as_json(self, fps: float = 10) -> dict[str, Any]:
        fields = {"board": self.board.name, "calibrated": bool(self.board.corrections), **self.search._asdict()}
        fields |= {"paper_multiplications_per_block": PAPER_MULTIPLICATIONS}
        fields |= {"fits": self.fits, "memory_bytes": self.memory_bytes, "available_bytes": self.available_bytes}
        fields["stages"] = [stage.as_json() for stage in self.stages.values()]
        if self.stages:
            fields |= {"query": self.query.as_json(), "cold_search": self.cold_search.as_json(), "watts_at_fps": fps}
            for name, (low, high) in {"fps": self.fps, "mj": self.millijoules, "watts": self.watts(fps)}.items():
                fields |= {f"{name}_low": low, f"{name}_high": high}
        return fields


def available_bytes(board: Board) -> int:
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


def profile_boards(
    gallery: FilePath,
    image: FilePath,
    boards: Sequence[str | Board],
    *,
    k: int = 10,
    images: int | None = None,
    frame: Size | None = None,
) -> list[Profile]:
    """As `profile`, for several boards at once."""
    path, picture = os.fspath(gallery), os.fspath(image)
    onnx = is_onnx(path)
    if onnx and images is not None:
        raise UsageError("An ONNX gallery cannot be scaled. Profile the msgpack one, or convert a larger one.")
    chosen = [find_board(board) for board in boards]
    opened = Gallery.open(path)
    opened.search(picture, k)  # a bad picture is refused here, before anything is fetched
    method = opened.recogniser.method_name
    emulators = [Emulator.of(board, onnx=onnx) for board in chosen]
    count = len(opened) if images is None else images
    roomy = [onnx or count * entry_bytes(opened.tables.data) < usable_mb(board) << 20 for board in chosen]
    if not any(roomy):
        return [Profile(board, Search(method, onnx, count, frame, k, None, None)) for board in chosen]
    with tempfile.TemporaryDirectory(prefix="edge-sim-") as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        if images is not None:
            path = str(Path(folder, "scaled.msgpack"))
            opened = Gallery.of(scaled(opened.tables.data, images))
            write_gallery(opened.tables.data, path)
        if frame is not None:
            data, picture = CameraBuffer.showing(picture, frame).data, str(Path(folder, "frame.yuv"))
            data.tofile(picture)
        facts = opened.recogniser.info()
        multiplications = facts.get("multiplications_per_block"), facts.get("multiplications_per_query")
        search = Search(method, onnx, count, frame, k, *multiplications)
        arguments = [path, str(k), picture, *map(str, frame or ())]

        def one(emulator: Emulator, has_room: bool) -> Profile:
            return _count(emulator, search, arguments) if has_room else Profile(emulator.board, search)

        return list(pool.map(one, emulators, roomy))


def profile(
    gallery: FilePath,
    image: FilePath,
    board: str | Board,
    *,
    k: int = 10,
    images: int | None = None,
    frame: Size | None = None,
) -> Profile:
    """Count one search of a gallery file on an emulated board.

    images: scale the gallery to this many entries first.
    frame: search for a YUV420 camera frame of this width and height that shows the image, and not for its file.
    """
    return profile_boards(gallery, image, [board], k=k, images=images, frame=frame)[0]
