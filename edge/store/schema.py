"""Where each part of a gallery's data lies in the container's manifest and sections. See docs/file-format.md."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from edge import methods
from edge.arrays import Array, Arrays, checked, checked_choice
from edge.engine.segment import BRIGHTEST, LONGEST
from edge.errors import GalleryError, ImpossibleData, UsageError
from edge.imaging.frame import Crop, Size
from edge.jobs import JOBS, STARTED_BY
from edge.store.container import Commit, Reader, Writer, reading
from edge.store.data import MOST_LOOKS, Background, GalleryData
from edge.store.names import Names, join, split
from edge.store.pictures import Pictures, Rows

DESCRIPTIONS = "descriptions.places"
"""The features that a gallery keeps of its pictures stay in its file, like those, until they are asked for. They only
save work: one that is absent or damaged is made again from its picture, and none outlasts that."""


def write_gallery(data: GalleryData[Any], path: str, made_from: Sequence[str] = ()) -> None:
    """Take the place of the file at path, whole or not at all. Writers that may meet hold `locked(path)`.

    made_from: the galleries whose permissions it takes, as in `atomic_write`.
    """
    from edge.store.atomic import atomic_write  # a search writes nothing, and starts sooner without it

    with atomic_write(path, made_from) as out:
        write_log(data, out).write(out)


def write_log(data: GalleryData, out: BinaryIO, earlier: Reader | None = None) -> Commit:
    """Write all of data that the earlier state of this file lacks, a picture at a time."""
    writer, pictures = Writer(out, earlier), Pictures.of(data.pictures)
    positions, rows = pictures.found(data.names if pictures else ())
    places = pictures.rows.places.copy()
    for row in rows[~pictures.are_in(earlier)[rows]].tolist():
        places[row] = writer.put(pictures[pictures.rows.keys[row]])
    table = np.column_stack([positions.astype(np.uint64), places[rows]])
    described = _write_descriptions(Pictures.of(data.descriptions), table[:, 3], writer, earlier)
    return writer.finish(_fields(data), {**_sections(data, table), **described})


def _write_descriptions(descriptions: Pictures[int], crc32s: Array, writer: Writer, earlier: Reader | None) -> Arrays:
    """Those of the pictures with these checksums. Returns the section that says where they lie, if there are any."""
    table = np.column_stack([np.array(descriptions.rows.keys, np.uint64), descriptions.rows.places])
    wanted = set(crc32s.tolist())
    are_wanted = np.array([key >> 32 in wanted for key in descriptions], bool)
    for row in np.flatnonzero(are_wanted & ~descriptions.are_in(earlier)).tolist():
        try:
            table[row, 1:] = writer.put(descriptions[int(table[row, 0])])
        except GalleryError:
            are_wanted[row] = False
    return {DESCRIPTIONS: table[are_wanted]} if are_wanted.any() else {}


def _fields(data: GalleryData) -> dict[str, Any]:
    return {
        "job": data.job,
        "method": data.method.name,
        "parameters": dict(data.method.parameters),
        "crop": data.crop,
        "background": data.background is not None,
        "settings": dict(data.settings),
    }


def _sections(data: GalleryData, pictures: Array) -> dict[str, Array]:
    """pictures: (count, 4) uint64, each one's position among the entries and its place in the file."""
    scene, names = data.background, data.names
    origins = {at: data.origins[name] for at, name in enumerate(names) if name in data.origins} if data.origins else {}
    return {
        **{f"table.{name}": table for name, table in data.method.tables.items()},
        **{f"column.{name}": column for name, column in data.columns.items()},
        **{f"cohort.{name}": column for name, column in data.cohort.items()},
        **Names.of(names).sections,
        **(scene.sections if scene else {}),
        "pictures.places": pictures,
        **join([origin.encode("utf-8", "surrogateescape") for origin in origins.values()], "origins"),
        "origins.positions": np.array(list(origins), np.uint32),
        "removed": np.array(sorted(data.removed), np.uint64),
    }


def packed(data: GalleryData) -> tuple[dict[str, Any], Arrays]:
    """The fields and sections from which `data_of` makes it again, for a gallery that lies within another."""
    return _fields(data), _sections(
        dataclasses.replace(data, origins={}, removed=frozenset()), np.zeros((0, 4), np.uint64)
    )


def data_of(fields: Mapping[str, Any], sections: Arrays, pictures: Mapping[str, bytes]) -> GalleryData[Any]:
    """From a file's contents, in the current version's terms."""
    job = checked_choice(fields, "job", JOBS)
    name, parameters, settings = fields.get("method"), fields.get("parameters"), fields.get("settings")
    if not isinstance(name, str) or not isinstance(parameters, dict) or not isinstance(settings, dict):
        raise ImpossibleData("it names no method with parameters and settings")
    if (JOBS[job].method or methods.DEFAULT) != (name if name in STARTED_BY else methods.DEFAULT):
        raise ImpossibleData(f"its job is {job}, but its method is {name:.60}")
    method, names = methods.load(name, parameters, group(sections, "table.")), Names(sections)
    return GalleryData(
        job=job,
        method=method,
        names=names,
        columns=group(sections, "column."),
        crop=stored_crop(fields.get("crop")),
        cohort=group(sections, "cohort."),
        pictures=pictures,
        background=_background(sections) if fields.get("background") else None,
        settings=settings,
        origins=_origins(sections, names),
        removed=frozenset(checked(sections, "removed", np.uint64, (None,)).tolist()),
    )


def pictures_in(file: Reader, names: Sequence[str]) -> Pictures[str]:
    table = checked({"pictures.places": file.array("pictures.places")}, "pictures.places", np.uint64, (None, 4))
    if len(table) and (int(table[:, 0].max()) >= len(names) or int(table[:, 1:3].max()) > file.length):
        raise ImpossibleData("a picture belongs to no entry, or lies outside the file")

    def load() -> Rows:
        every = list(names) if len(table) else []
        return Rows.of(file, [every[position] for position in table[:, 0].tolist()], table[:, 1:])

    return Pictures(load)


def _origins(sections: Arrays, names: Names) -> dict[str, str]:
    texts = [str(text, "utf-8", "surrogateescape") for text in split(sections, "origins")]
    positions = checked(sections, "origins.positions", np.uint32, (len(texts),), len(names))
    return dict(zip(map(names.__getitem__, positions.tolist()), texts, strict=True))


def group(sections: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in sections.items() if name.startswith(prefix)}


def stored_crop(value: Any) -> Crop | None:
    try:
        return None if value is None else Crop.of(value)
    except UsageError:
        raise ImpossibleData(f"the crop is {value!r}") from None


def _background(sections: Arrays) -> Background:
    looks = checked(sections, "background.looks", np.int16, (None, 3, None, None))
    background = Background(tuple(split(sections, "background.pictures")), looks)
    check_background(background.size, len(looks))
    if looks[:, 0].min() < 0 or looks.min() < -BRIGHTEST or looks.max() > BRIGHTEST:
        raise ImpossibleData("its background has values that no picture gives")
    return background


def check_background(size: Size, looks: int) -> None:
    if not (all(0 < side <= LONGEST and side % 16 == 0 for side in size) and 0 < looks <= MOST_LOOKS):
        raise ImpossibleData(f"its background has {looks} pictures of {size[0]}×{size[1]}")


def descriptions_in(file: Reader) -> Pictures[int]:
    def load() -> Rows:
        with reading(file.path):
            table = file.array(DESCRIPTIONS) if DESCRIPTIONS in file.sections else np.zeros((0, 4), np.uint64)
            checked({DESCRIPTIONS: table}, DESCRIPTIONS, np.uint64, (None, 4))
        table = table[table[:, 1:3].sum(1, float) <= file.length]  # in floats, so that the sum cannot wrap
        return Rows.of(file, table[:, 0].tolist(), table[:, 1:])

    return Pictures(load)
