"""Format version 1: its container, and its fields and sections as version 2 has them.

Its header is its manifest, with `bytes` and `crc32` in place of `blocks`, and in place of `settings` a `threshold`,
which counts if `threshold_fixed`. Each section follows as one bin32, after nils that align its contents to 64 bytes.
Its JPEGs are whole frames, in `pictures`, `pictures.offsets` and `pictures.positions`. Its empty scene is
`background.maps`, uint8 (scenes, 3, 3, height / 4, width / 4), as in version_1_objects.py.

Its objects are cut out again on opening, until a change stores that. If an entry keeps no picture, the gallery keeps
the maps and the old cut-out, as the job `version 1 objects`, which gives one answer a frame and has no export.
"""

import itertools
import os
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge.arrays import Array, Arrays, checked, checked_integer
from edge.engine.segment import COLUMN, LONGEST, STORED, cells_of
from edge.engine.signature import HEAD
from edge.errors import ImpossibleData, PictureError
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame, to_image
from edge.imaging.kept import KEPT_SIDE, jpeg_of
from edge.methods.signature import EVEN_RATIO, GUIDED_EVEN_RATIO, MOST_ACROSS
from edge.methods.signature_index import FULL_COLOUR
from edge.store.container import Place, Reader, bin_header, reading, table_of
from edge.store.names import Names, join, split
from edge.store.pictures import Pictures, Rows
from edge.store.schema import check_background, group, stored_crop


def manifest(file: Reader, header: dict[str, Any], end: int) -> dict[str, Any]:
    """Its header is its manifest. Each section is one block, after nils that align it to 64 bytes."""
    lead_ins = {}
    for section in table_of(header.get("sections")):
        length = checked_integer(section, "bytes", 0, 2**32 - 1)
        lead_ins[end] = lead_in = b"\xc0" * (-(end + 5) % 64) + bin_header(length)
        section["blocks"] = [[end + len(lead_in), length, section.get("crc32")]]
        end += len(lead_in) + length
    file.length = end
    file.check_length()
    if (actual := os.fstat(file.descriptor).st_size) > end:
        raise file.damaged(f"it has {actual:,} bytes, expected {end:,}")
    if any(os.pread(file.descriptor, len(lead_in), at) != lead_in for at, lead_in in lead_ins.items()):
        raise file.damaged("the bytes between its sections are wrong")
    return {key: value for key, value in header.items() if key not in ("magic", "format_version")}


_NO_HISTORY = {**join([], "origins"), "origins.positions": np.zeros(0, np.uint32), "removed": np.zeros(0, np.uint64)}


def upgraded(file: Reader, sections: Arrays) -> tuple[dict[str, Any], dict[str, Array], Pictures[str]]:
    """Its threshold stays only if the user had set it. It has no outlines, and its cohort is encoded on opening."""
    fields = file.fields
    parameters, columns = fields.get("parameters"), group(sections, "column.")
    if fields.get("method") == "signature" and isinstance(parameters, dict):
        parameters, columns = signature_of(parameters, columns)
    if isinstance(background := fields.get("background"), dict) and background.get("cuts_out") is True:
        columns = {**columns, COLUMN: np.zeros((len(Names(sections)), STORED), np.int16)}
    settings = {"threshold": fields.get("threshold")} if fields.get("threshold_fixed") is True else {}
    others = {name: array for name, array in sections.items() if not name.startswith("column.")}
    sections = others | {f"column.{name}": column for name, column in columns.items()}
    if background is not None:
        sections["background.looks"] = _looks(sections, stored_crop(fields.get("crop")))
    pictures = _pictures(file, sections, Names(sections))
    return {**fields, "parameters": parameters, "settings": settings}, sections | _NO_HISTORY, pictures


def signature_of(parameters: Mapping[str, Any], columns: Arrays) -> tuple[Mapping[str, Any], Arrays]:
    """The parameters and columns that give a version 1 gallery's own distances.

    It had no steps of colourfulness, and its perceptual hashes are no longer used.
    """
    across, columns = "stranger_gap", {name: column for name, column in columns.items() if name != "layouts"}
    if "luma_heads" in columns:
        heads = checked(columns, "heads", np.int8, (None, HEAD))
        in_colour = np.asarray(heads.any(1) | checked(columns, "tails", np.int8, (len(heads), None)).any(1))
        columns = {**columns, "colourfulness": (FULL_COLOUR * in_colour[:, None]).astype(np.uint8)}
        across = "copy_gap" if in_colour.any() and not in_colour.all() else across
    guided = parameters.get("learned_from") not in ("procedural pictures", "photos")
    return {
        **parameters,
        "even_ratio": GUIDED_EVEN_RATIO if guided else EVEN_RATIO,
        "across_gap": checked_integer(parameters, across, 0, MOST_ACROSS - 1) + 1,
        "colour_ramp": 1,
    }, columns


def _pictures(file: Reader, sections: Arrays, names: Names) -> Pictures[str]:
    """They lie end to end under one checksum, so the first use tests that and works out one for each."""
    positions = checked(sections, "pictures.positions", np.uint32, (None,), len(names))
    (whole,) = file.section("pictures").blocks
    offsets = checked(sections, "pictures.offsets", np.uint32, (len(positions) + 1,), whole.length + 1)
    if (offsets[1:] < offsets[:-1]).any():
        raise ImpossibleData("the offsets of pictures do not rise")

    def load() -> Rows:
        spans = [(whole.offset + start, end - start) for start, end in itertools.pairwise(offsets.tolist())]
        with reading(file.path):
            places = [Place(*span, zlib.crc32(file.unchecked(*span))) for span in spans]
            file.check(whole, "its section pictures")
        return Rows.of(file, [names[at] for at in positions.tolist()], places)

    return Pictures(load)


def _looks(sections: Arrays, crop: Crop | None) -> Array:
    """Worked out from the background's pictures. Its maps, in cells of 4×4 pixels, give only the scene's size."""
    rows, columns = checked(sections, "background.maps", np.uint8, (None, 3, 3, None, None)).shape[3:]
    size, pictures = (4 * columns, 4 * rows), split(sections, "background.pictures")
    check_background(size, len(pictures))
    try:
        return np.stack([cells_of(read_frame(jpeg, LONGEST, crop).cropped(crop).thumbnail(size)) for jpeg in pictures])
    except PictureError:
        raise ImpossibleData("a picture of its background cannot be decoded") from None


def kept_picture(picture: Picture) -> bytes:
    """The JPEG that format version 1 kept, by which a picture that was taught then is recognised."""
    return jpeg_of(to_image(read_frame(picture, KEPT_SIDE), KEPT_SIDE), 90)
