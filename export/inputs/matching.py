"""Which of a build's photos each entry of a gallery was made from. The name proposes, and the content confirms."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from edge.arrays import Array, Arrays
from edge.errors import PictureError
from edge.imaging.folders import Photo, name_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame
from edge.imaging.kept import KEPT_SIDE, kept_picture
from edge.recognition.tables import Encoder, TableRecogniser
from export.trainers.photos import decoded

_SAME_LEVELS = 8
_NUMBER = re.compile(r" \(\d+\)(?=(\.[^./]*)?$)")  # as `free_name` adds it


def _sketch(frame: Frame) -> Array:
    """Chroma is coarser, since a JPEG may have halved it."""
    return np.concatenate([frame.thumbnail((32, 32))[0], frame.thumbnail((16, 16))[1:]], axis=None).astype(int)


def is_original(picture: Picture, jpeg: bytes) -> bool:
    """Whether a gallery made its JPEG from this picture, perhaps with another version of Pillow."""
    kept = read_frame(jpeg, KEPT_SIDE)
    try:
        again = read_frame(kept_picture(picture, kept.part), KEPT_SIDE)
    except PictureError:
        return False  # it is named when it is trained on
    return bool(abs(_sketch(kept) - _sketch(again)).max() <= _SAME_LEVELS)


def _entry(encoder: Encoder, _: int, frame: Frame) -> Arrays:
    return encoder.entry(encoder.thumbnail(frame))


def _encodes_as(tables: TableRecogniser, position: int, entry: Arrays) -> bool:
    """Whether a stored entry is this one, or a near-copy of it."""
    pair = {key: np.stack([column[position], entry[key]]) for key, column in tables.data.columns.items()}
    if all(np.array_equal(*rows) for rows in pair.values()):
        return True
    return len(tables.encoder.index(pair).neighbours(0, 2, tables.copy_gap).positions) == 2


def _proposed(tables: TableRecogniser, files: Sequence[Photo]) -> Iterator[tuple[int, int]]:
    """Each entry's position, with that of each file which has its name or the one that it came with.

    A name that was numbered to tell it from another counts without its number too.
    """
    named: dict[str, list[int]] = defaultdict(list)
    for number, (name, path) in enumerate(files):
        named[name].insert(0, number)
        if isinstance(path, str) and not name.endswith(name_of(os.path.basename(path))):
            named[_NUMBER.sub("", name)].append(number)
    for position, name in enumerate(tables.names):
        names = tables.data.origins.get(name, name), name
        numbers = (number for key in (*names, *(_NUMBER.sub("", n) for n in names)) for number in named.get(key, ()))
        yield from ((position, number) for number in dict.fromkeys(numbers))


def originals_among(tables: TableRecogniser, files: Sequence[Photo], executor: Executor) -> dict[int, str]:
    """The entry that was made from each file, by the file's position. A file that cannot be read is none's."""
    found = _originals(tables, files, executor, tables.taught_crop)
    if tables.taught_crop != tables.crop and len(found) < len(tables.names):  # before format 3, keypoints cropped too
        older = _originals(tables, files, executor, tables.crop)
        placed = set(found.values())
        return {number: name for number, name in older.items() if name not in placed} | found
    return found


def _originals(
    tables: TableRecogniser, files: Sequence[Photo], executor: Executor, crop: Crop | None
) -> dict[int, str]:
    names, pictures, pairs = tables.names, tables.data.pictures, list(_proposed(tables, files))
    jobs = [(number, files[number].picture) for position, number in pairs if names[position] not in pictures]
    entries = decoded(executor, functools.partial(_entry, tables.encoder), jobs, tables.side, crop)
    found: dict[int, str] = {}
    placed = None  # the last entry that found its file: an entry's pairs come together
    for position, number in pairs:
        name = names[position]
        entry = None if name in pictures else next(entries)
        if number in found or position == placed or isinstance(entry, PictureError):
            continue
        picture = files[number].picture
        if is_original(picture, pictures[name]) if entry is None else _encodes_as(tables, position, entry):
            found[number], placed = name, position
    return found
