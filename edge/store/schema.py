"""Where each part of a gallery's data lies in the container's manifest and sections. See docs/file-format.md."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np

from edge import methods
from edge.arrays import Array, Arrays, checked
from edge.engine.segment import BRIGHTEST, COLUMN, LONGEST, STORED, cells_of
from edge.errors import ImpossibleData, PictureError, UsageError
from edge.imaging.frame import Crop, Size
from edge.imaging.images import read_frame
from edge.methods import signature
from edge.store.atomic import atomic_write
from edge.store.container import Commit, Place, Reader, Writer, reading
from edge.store.data import MOST_LOOKS, Background, GalleryData
from edge.store.names import Names, join, split
from edge.store.pictures import Pictures, Stored


def write_gallery(data: GalleryData, path: str, made_from: Sequence[str] = ()) -> None:
    """Take the place of the file at path, whole or not at all. Writers that may meet hold `locked(path)`.

    made_from: the galleries whose permissions it takes, as in `atomic_write`.
    """
    with atomic_write(path, made_from) as out:
        write_log(data, out).write(out)


def write_log(data: GalleryData, out: BinaryIO, earlier: Reader | None = None) -> Commit:
    """Write all of data that the earlier state of this file lacks, a picture at a time."""
    writer, places = Writer(out, earlier), places_in(earlier, data)
    places |= {name: writer.put(data.pictures[name]) for name in data.pictures if name not in places}
    return writer.finish(_fields(data), _sections(data, places))


def places_in(file: Reader | None, data: GalleryData) -> dict[str, Place]:
    """Where those of its pictures lie that are in this file already."""
    held = Pictures.of(data.pictures).held
    return {name: at.place for name, at in held.items() if isinstance(at, Stored) and at.file is file}


def _fields(data: GalleryData) -> dict[str, Any]:
    return {
        "method": data.method.name,
        "parameters": dict(data.method.parameters),
        "crop": data.crop,
        "background": data.background and {"cuts_out": data.background.cuts_out},
        "settings": dict(data.settings),
    }


def _sections(data: GalleryData, places: Mapping[str, Place]) -> dict[str, Array]:
    """places: where the pictures have been written, by their entries' names."""
    scene, names = data.background, data.names
    pictures = [(position, *places[name]) for position, name in enumerate(names) if name in places] if places else []
    origins = {at: data.origins[name] for at, name in enumerate(names) if name in data.origins} if data.origins else {}
    return {
        **{f"table.{name}": table for name, table in data.method.tables.items()},
        **{f"column.{name}": column for name, column in data.columns.items()},
        **{f"cohort.{name}": column for name, column in data.cohort.items()},
        **Names.of(names).sections,
        **({"background.looks": scene.looks, **join(scene.pictures, "background.pictures")} if scene else {}),
        **({"background.maps": scene.maps} if scene and scene.maps is not None else {}),
        "pictures.places": np.array(pictures, np.uint64).reshape(-1, 4),
        **join([origin.encode("utf-8", "surrogateescape") for origin in origins.values()], "origins"),
        "origins.positions": np.array(list(origins), np.uint32),
        "removed": np.array(sorted(data.removed), np.uint64),
    }


def data_in(file: Reader) -> GalleryData:
    """Read and check all but the pictures, and the columns' values, which an index checks."""
    fields, sections = file.fields, file.arrays(skip=["pictures", "pictures.places"])
    if file.version == 1:
        fields, sections = _from_version_1(fields, sections)
        if fields.get("background") is not None:
            sections["background.looks"] = _version_1_looks(sections, stored_crop(fields.get("crop")))
    name, parameters, settings = fields.get("method"), fields.get("parameters"), fields.get("settings")
    if not isinstance(name, str) or not isinstance(parameters, dict) or not isinstance(settings, dict):
        raise ImpossibleData("it names no method with parameters and settings")
    method, names = methods.load(name, parameters, _group(sections, "table.")), Names(sections)
    return GalleryData(
        method=method,
        names=names,
        columns=_group(sections, "column."),
        crop=stored_crop(fields.get("crop")),
        cohort=_group(sections, "cohort."),
        pictures=_version_1_pictures(file, sections, names) if file.version == 1 else pictures_in(file, names),
        background=_background(fields.get("background"), sections),
        settings=settings,
        origins=_origins(sections, names),
        removed=frozenset(checked(sections, "removed", np.uint64, (None,)).tolist()),
    )


_NO_HISTORY = {**join([], "origins"), "origins.positions": np.zeros(0, np.uint32), "removed": np.zeros(0, np.uint64)}


def _from_version_1(fields: Mapping[str, Any], sections: Arrays) -> tuple[dict[str, Any], dict[str, Array]]:
    """Its threshold stays only if the user had set it. It has no outlines, and its cohort is encoded on opening."""
    parameters, columns = fields.get("parameters"), _group(sections, "column.")
    if fields.get("method") == "signature" and isinstance(parameters, dict):
        parameters, columns = signature.from_version_1(parameters, columns)
    if isinstance(background := fields.get("background"), dict) and background.get("cuts_out") is True:
        columns = {**columns, COLUMN: np.zeros((len(Names(sections)), STORED), np.int16)}
    settings = {"threshold": fields.get("threshold")} if fields.get("threshold_fixed") is True else {}
    others = {name: array for name, array in sections.items() if not name.startswith("column.")}
    sections = others | {f"column.{name}": column for name, column in columns.items()}
    return {**fields, "parameters": parameters, "settings": settings}, sections | _NO_HISTORY


def pictures_in(file: Reader, names: Names) -> Pictures:
    table = checked({"pictures.places": file.array("pictures.places")}, "pictures.places", np.uint64, (None, 4))
    if len(table) and (int(table[:, 0].max()) >= len(names) or int(table[:, 1:3].max()) > file.length):
        raise ImpossibleData("a picture belongs to no entry, or lies outside the file")
    return Pictures(lambda: {names[position]: Stored(file, Place(*place)) for position, *place in table.tolist()})


def _version_1_pictures(file: Reader, sections: Arrays, names: Names) -> Pictures:
    """They lie end to end under one checksum, so the first use tests that and works out one for each."""
    positions = checked(sections, "pictures.positions", np.uint32, (None,), len(names))
    (whole,) = file.section("pictures").blocks
    offsets = checked(sections, "pictures.offsets", np.uint32, (len(positions) + 1,), whole.length + 1)
    if (offsets[1:] < offsets[:-1]).any():
        raise ImpossibleData("the offsets of pictures do not rise")

    def load() -> dict[str, Stored]:
        spans = [(whole.offset + start, end - start) for start, end in itertools.pairwise(offsets.tolist())]
        with reading(file.path):
            places = [Place(*span, zlib.crc32(file.unchecked(*span))) for span in spans]
            file.check(whole, "its section pictures")
        return {names[at]: Stored(file, place) for at, place in zip(positions.tolist(), places, strict=True)}

    return Pictures(load)


def _version_1_looks(sections: Arrays, crop: Crop | None) -> Array:
    """Worked out from the background's pictures. Its maps, in cells of 4×4 pixels, give only the scene's size."""
    rows, columns = checked(sections, "background.maps", np.uint8, (None, 3, 3, None, None)).shape[3:]
    size, pictures = (4 * columns, 4 * rows), split(sections, "background.pictures")
    _check_background(size, len(pictures))
    try:
        return np.stack([cells_of(read_frame(jpeg, LONGEST, crop).cropped(crop).thumbnail(size)) for jpeg in pictures])
    except PictureError:
        raise ImpossibleData("a picture of its background cannot be decoded") from None


def _origins(sections: Arrays, names: Names) -> dict[str, str]:
    texts = [str(text, "utf-8", "surrogateescape") for text in split(sections, "origins")]
    positions = checked(sections, "origins.positions", np.uint32, (len(texts),), len(names))
    return dict(zip(map(names.__getitem__, positions.tolist()), texts, strict=True))


def _group(sections: Arrays, prefix: str) -> Arrays:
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
    looks = checked(sections, "background.looks", np.int16, (None, 3, None, None))
    maps = None
    if settings["cuts_out"] and "background.maps" in sections:
        maps = checked(sections, "background.maps", np.uint8, (len(looks), 3, 3, *(n // 2 for n in looks.shape[2:])))
    background = Background(tuple(split(sections, "background.pictures")), looks, settings["cuts_out"], maps)
    _check_background(background.size, len(looks))
    if looks[:, 0].min() < 0 or looks.min() < -BRIGHTEST or looks.max() > BRIGHTEST:
        raise ImpossibleData("its background has values that no picture gives")
    return background


def _check_background(size: Size, looks: int) -> None:
    if not (all(0 < side <= LONGEST and side % 16 == 0 for side in size) and 0 < looks <= MOST_LOOKS):
        raise ImpossibleData(f"its background has {looks} pictures of {size[0]}×{size[1]}")
