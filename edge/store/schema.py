"""Where each part of a gallery's data lies in the container's header and sections. See docs/file-format.md."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from edge import methods
from edge.arrays import Array, Arrays, checked, checked_integer
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Crop
from edge.kernels.foreground import LONGEST
from edge.kernels.topk import NO_LIMIT
from edge.store.atomic import atomic_write
from edge.store.container import read_sections, reading, write_sections
from edge.store.data import MOST_MAPS, Background, GalleryData
from edge.store.names import Names, join, split


class _Unread(Mapping[str, bytes]):
    """Which entries have pictures, where the pictures themselves were left in the file."""

    def __init__(self, names: Names, positions: Array) -> None:
        self._names, self._positions = names, positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return map(self._names.__getitem__, self._positions.tolist())

    def __getitem__(self, name: str) -> bytes:
        raise ValueError("This gallery was read without its pictures.")


def write_gallery(data: GalleryData, path: str) -> None:
    """Take the place of the file at path, whole or not at all. Writers that may meet hold `locked(path)`."""
    scene, pictures = data.background, data.pictures
    fields = {
        "method": data.method.name,
        "parameters": dict(data.method.parameters),
        "crop": data.crop,
        "threshold": data.threshold,
        "threshold_fixed": data.threshold_fixed,
        "background": scene and {"cuts_out": scene.cuts_out},
    }
    positions = [position for position, name in enumerate(data.names) if name in pictures] if pictures else []
    sections = {
        **{f"table.{name}": table for name, table in data.method.tables.items()},
        **{f"column.{name}": column for name, column in data.columns.items()},
        **Names.of(data.names).sections,
        **({"background.maps": scene.maps, **join(scene.pictures, "background.pictures")} if scene else {}),
        **join([pictures[data.names[position]] for position in positions], "pictures"),
        "pictures.positions": np.array(positions, np.uint32),
    }
    with atomic_write(path) as file:
        write_sections(file, fields, sections)


def read_gallery(path: str, pictures: bool = True) -> GalleryData:
    """Read a file and check all but its columns, which an index checks. Searching needs no pictures."""
    with reading(path):
        header, sections = read_sections(path, () if pictures else ("pictures", "pictures.offsets"))
        name, parameters = header.get("method"), header.get("parameters")
        if not isinstance(name, str) or not isinstance(parameters, dict):
            raise ImpossibleData("the header names no method with parameters")
        method, names = methods.load(name, parameters, _group(sections, "table.")), Names(sections)
        background = _background(header.get("background"), sections)
        jpegs = split(sections, "pictures") if pictures else None
        positions = checked(
            sections, "pictures.positions", np.uint32, (None if jpegs is None else len(jpegs),), len(names)
        )
        unread = _Unread(names, positions)
        return GalleryData(
            method,
            names,
            _group(sections, "column."),
            stored_crop(header.get("crop")),
            checked_integer(header, "threshold", 0, NO_LIMIT),
            header.get("threshold_fixed") is True,
            unread if jpegs is None else dict(zip(unread, jpegs, strict=True)),
            background,
        )


def _group(sections: Arrays, prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in sections.items() if name.startswith(prefix)}


def stored_crop(value: Any) -> Crop | None:
    try:
        return None if value is None else Crop.of(value)
    except UsageError:
        raise ImpossibleData(f"the crop is {value!r}") from None


def _background(settings: Any, sections: Arrays) -> Background | None:
    if settings is None:
        return None
    if not isinstance(settings, dict) or not isinstance(settings.get("cuts_out"), bool):
        raise ImpossibleData(f"the background is {settings!r}")
    maps = checked(sections, "background.maps", np.uint8, (None, 3, 3, None, None))
    background = Background(tuple(split(sections, "background.pictures")), maps, settings["cuts_out"])
    possible = all(0 < side <= LONGEST and side % 16 == 0 for side in background.size)
    if not (possible and 0 < len(maps) <= MOST_MAPS and background.pictures):
        raise ImpossibleData(f"its background has {len(background.pictures)} pictures and maps {maps.shape}")
    return background
