"""The folder that `convert --to c` writes, and the memory that it needs."""

import math
import os
import shutil
from pathlib import Path
from string import Template
from typing import NamedTuple

import edge
from edge.engine import backend
from edge.errors import EdgeError, UsageError
from edge.recognition.layout import Layout
from edge.recognition.tables import TableRecogniser
from edge.store.atomic import atomic_write
from export.firmware import gallery

KERNELS = Path(edge.__file__).parent / "engine" / "c"
_TEMPLATES = Path(__file__).with_name("templates")
_HOST_ONLY = "python/*", "keypoints/*", "histogram*", "squared_distances.c"
_HEADER = "src/edge_vq_gallery.h"
_EXAMPLES = {"examples/desktop/main.c": "main.c", "examples/Camera/Camera.ino": "Camera.ino"}
_WRITTEN = "Written by edge-export convert, which writes it anew each time."


class Work(NamedTuple):
    """A bound on the work area, in bytes. Beside what is held, encoding and shrinking take turns.

    Shrinking takes more for each column and row of the frame, and each match is held.
    """

    held: int
    encoding: int
    shrinking: int
    column: int
    row: int = 2
    match: int = 32

    def for_frame(self, width: int, height: int, k: int) -> int:
        return self.held + self.match * k + max(self.encoding, self.shrinking + self.column * width + self.row * height)

    @property
    def macro(self) -> str:
        """The same in C."""
        shrinking = f"{self.shrinking} + {self.column} * (width) + {self.row} * (height)"
        return f"({self.held} + {self.match} * (k) + EVQ_GREATER({self.encoding}, {shrinking}))"


class Costs(NamedTuple):
    """A method's bytes. Code and stack were measured on a Cortex-M4, and tests hold all of these to the library."""

    code: int
    stack: int
    work: Work
    simd_work: Work


COSTS = {
    "signature": Costs(25_000, 6_000, Work(29_100, 10_500, 7_100, 14), Work(29_100, 10_500, 32_200, 200)),
    "region": Costs(20_000, 8_500, Work(26_900, 6_700, 7_100, 14), Work(26_900, 59_000, 32_200, 200)),
}
_SCENE_CODE, _SCENE_STACK = 25_000, 500
_SCENE_RESULTS = 5_000  # the regions and objects of the fullest scene
_OBJECTS, _STRIP = 32, 3 * 128 * 16


def costs_of(layout: Layout) -> Costs:
    """With an empty scene, the scene and its labels are held, and segmenting takes the method's turn."""
    costs = COSTS[layout.method.name]
    if not layout.background:
        return costs
    size, finds_objects = layout.background.size, layout.job == "objects"
    held = 13 * math.prod(size) // 4 + _SCENE_RESULTS
    segmenting = backend.library.evq_foreground_work_bytes(*size, _OBJECTS)
    cutting = finds_objects * (backend.library.evq_cutting_bytes(*size) + _STRIP + 200)

    def widened(work: Work) -> Work:
        turns = (
            max(work.held + max(work.encoding, cutting), segmenting),
            2 * work.shrinking,
        )  # a scene may be larger than a view
        return Work(held, *turns, work.column, work.row, work.match * (_OBJECTS if finds_objects else 1))

    return Costs(costs.code + _SCENE_CODE, costs.stack + _SCENE_STACK, widened(costs.work), widened(costs.simd_work))


def exportable(tables: TableRecogniser) -> Layout:
    """The gallery as the C library reads it, or a refusal that says why it cannot."""
    if tables.method_name not in COSTS or "backbone" in tables.method.parameters:
        part = "a backbone" if tables.method_name in COSTS else f"the method {tables.method_name}"
        raise UsageError(f"The C library cannot hold {part}. It holds the plain methods signature and region.")
    return tables.layout(compact=True)


def flash_bytes(layout: Layout) -> int:
    return costs_of(layout).code + gallery.data_bytes(layout)


def ram_bytes(layout: Layout, width: int, height: int, k: int) -> int:
    """The work area and the stack, without the frame."""
    costs = costs_of(layout)
    return costs.work.for_frame(width, height, k) + costs.stack


def _filled(template: str, **values: object) -> str:
    return Template((_TEMPLATES / template).read_text("utf-8")).safe_substitute(values, written=_WRITTEN)


def files(layout: Layout) -> dict[str, str]:
    """The text of each file but the examples, by its path in the folder."""
    costs = costs_of(layout)
    library = sorted(path for path in KERNELS.rglob("*.[ch]") if not any(map(path.match, _HOST_ONLY)))
    texts = {
        _HEADER: _filled(
            "edge_vq_gallery.h",
            work=costs.work.macro,
            simd_work=costs.simd_work.macro,
            drift_values=math.prod(layout.background.size) if layout.background else 1,
            entry_bytes=sum(layout.fields["row_bytes"]),
        ),
        "src/edge_vq_gallery.c": f"/* {_WRITTEN} */\n{gallery.source(layout)}",
        "src/edge_vq.h": (KERNELS / "include" / "edge_vq.h").read_text("utf-8"),
        **{f"src/evq/{path.relative_to(KERNELS)}": path.read_text("utf-8") for path in library},
    }
    sources = "\n    ".join(name for name in texts if name.endswith(".c"))
    return texts | {
        "CMakeLists.txt": _filled("CMakeLists.txt", sources=sources),
        "library.properties": _filled("library.properties"),
    }


def _check_ours(folder: Path) -> None:
    if not folder.exists() or (folder / _HEADER).is_file():
        return
    if not folder.is_dir() or any(path.is_file() for path in folder.rglob("*")):
        raise EdgeError(f"{folder} exists and is not an earlier export, so it was left alone. Name a new folder.")


def write_folder(layout: Layout, output: str, source: str) -> None:
    """Write a new folder, or bring an earlier one up to date. Its examples, which a user may have changed, stay."""
    folder = Path(output)
    _check_ours(folder)
    examples = {name: _filled(template) for name, template in _EXAMPLES.items() if not os.path.lexists(folder / name)}
    shutil.rmtree(folder / "src" / "evq", ignore_errors=True)  # a build would compile another release's files too
    for name, text in (files(layout) | examples).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        private = [source] if name == "src/edge_vq_gallery.c" else []
        with atomic_write(str(folder / name), made_from=private, durable=False) as file:
            file.write(text.encode())


def summary(layout: Layout) -> str:
    """What a maker needs in order to choose a chip."""
    flash, ram = (math.ceil(size / 1024) for size in (flash_bytes(layout), ram_bytes(layout, 320, 240, 3)))
    return f"It needs about {flash:,} KiB of flash, and {ram:,} KiB of RAM beside a 320×240 frame."
