"""The folder that `convert --to c` writes."""

import math
import os
import shutil
from pathlib import Path
from string import Template
from typing import Any

import edge
from edge.errors import EdgeError, UsageError
from edge.recognition.layout import Layout
from edge.store.atomic import atomic_write
from export.firmware import gallery
from export.firmware.memory import CODE_BYTES, flash_bytes, parts_of, ram_bytes, work_of

KERNELS = Path(edge.__file__).parent / "engine" / "c"
_TEMPLATES = Path(__file__).with_name("templates")
_HOST_ONLY = "python/*", "keypoints/*", "histogram*"
_HEADER = "src/edge_vq_gallery.h"
_WRITTEN = "Written by edge-export convert, which writes it anew each time."

# Both ESP32 examples need their own copy of these, since each is built from its own folder.
_ESP32 = {
    "examples/Camera/board.h": "esp32/board.h",
    "examples/Camera/partitions.csv": "esp32/partitions.csv",
    "examples/esp-idf/main/board.h": "esp32/board.h",
    "examples/esp-idf/partitions.csv": "esp32/partitions.csv",
}


def exportable(stored: Any) -> Layout:
    """A msgpack gallery's recogniser as the C library reads it, or a refusal that says why it cannot."""
    layout: Layout | None = None if stored.job == "keypoints" else stored.layout(compact=True)
    if layout is None or not parts_of(layout) <= CODE_BYTES.keys():
        part = "a backbone" if "backbone" in stored.data.method.parameters else f"the method {stored.method_name}"
        raise UsageError(
            f"The C library cannot hold {part}. To name pictures, it holds the plain signature and region."
        )
    return layout


def _filled(template: str, **values: object) -> str:
    return Template((_TEMPLATES / template).read_text("utf-8")).safe_substitute(values, written=_WRITTEN)


def files(layout: Layout) -> dict[str, str]:
    """The text of each file but the examples, by its path in the folder."""
    library = sorted(path for path in KERNELS.rglob("*.[ch]") if not any(map(path.match, _HOST_ONLY)))
    texts = {
        _HEADER: _filled(
            _HEADER,
            work=work_of(layout).macro,
            simd_work=work_of(layout, simd=True).macro,
            drift_values=math.prod(layout.background.size) if layout.background else layout.drift_values,
            header_bytes=gallery.taught_bytes(layout, 0),
            entry_bytes=gallery.taught_bytes(layout, 1) - gallery.taught_bytes(layout, 0),
        ),
        "src/edge_vq_gallery.c": f"/* {_WRITTEN} */\n{gallery.source(layout)}",
        "src/edge_vq.h": (KERNELS / "include" / "edge_vq.h").read_text("utf-8"),
        **{name: _filled(name) for name in ("src/edge_vq_console.h", "src/edge_vq_console.c")},
        **{f"src/evq/{path.relative_to(KERNELS)}": path.read_text("utf-8") for path in library},
    }
    sources = "\n    ".join(name for name in texts if name.endswith(".c"))
    return texts | {
        "CMakeLists.txt": _filled("CMakeLists.txt", sources=sources),
        "library.properties": _filled("library.properties"),
    }


def _examples() -> dict[str, str]:
    own = [str(path.relative_to(_TEMPLATES)) for path in (_TEMPLATES / "examples").rglob("*") if path.is_file()]
    return {name: _filled(template) for name, template in (dict(zip(own, own, strict=True)) | _ESP32).items()}


def _check_ours(folder: Path) -> None:
    if not folder.exists() or (folder / _HEADER).is_file():
        return
    if not folder.is_dir() or any(path.is_file() for path in folder.rglob("*")):
        raise EdgeError(f"{folder} exists and is not an earlier export, so it was left alone. Name a new folder.")


def write_folder(layout: Layout, output: str, source: str) -> None:
    """Write a new folder, or bring an earlier one up to date. Its examples, which a user may have changed, stay."""
    folder = Path(output)
    _check_ours(folder)
    examples = {name: text for name, text in _examples().items() if not os.path.lexists(folder / name)}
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
