"""What a graph's file says about its gallery. Every value is JSON; docs/onnx.md lists the keys."""

import json
from collections.abc import Sequence
from typing import Any

from edge.imaging.folders import label_of
from edge.imaging.frame import Size
from edge.methods import rival_ratio_of
from edge.recognition.tables import TableRecogniser
from edge.store.graph_file import GRAPH_VERSION

RECIPE = (
    "Turn the picture upright by its EXIF orientation. If crop is not null, keep the part inside its left, top, right "
    "and bottom, which are fractions; round each edge half up. Average that by area to thumbnail_size (width, height), "
    "whatever its proportions, or to upright_thumbnail_size if it is taller than wide. Convert to full-range BT.601 "
    "YCbCr, as in JPEG. The input is the three planes: uint8 of shape (3, height, width)."
)


def thumbnail_sizes(tables: TableRecogniser) -> tuple[Size, Size]:
    """For a picture that is no taller than wide, and for one that is."""
    return tables.method.thumbnail_size((1, 1)), tables.method.thumbnail_size((1, 2))


def _texts(values: dict[str, Any]) -> dict[str, bytes]:
    """A lone surrogate, which UTF-8 cannot hold, comes out as JSON's escape for it."""
    texts = {key: json.dumps(value, ensure_ascii=False, separators=(",", ":")) for key, value in values.items()}
    return {key: text.encode("utf-8", "backslashreplace") for key, text in texts.items()}


def naming(names: Sequence[str]) -> dict[str, bytes]:
    """The part that grows with the gallery."""
    labels = list(map(label_of, names))
    numbers: dict[str | None, int] = {label: at for at, label in enumerate(dict.fromkeys(filter(None, labels)))}
    return _texts({"names": list(names), "labels": list(numbers), "label_numbers": list(map(numbers.get, labels))})


def metadata(tables: TableRecogniser) -> dict[str, bytes]:
    wide, upright = thumbnail_sizes(tables)
    # The reader works these out, and the count of multiplications is that of the kernels, not of the graph.
    left_out = ("bytes", "kernels", "format_version", "crop", "label_counts", "multiplications_per_query")
    settings = {
        "format_version": GRAPH_VERSION,
        "method": tables.method.name,
        **tables.acceptance._asdict(),
        "copy_gap": tables.method.copy_gap,
        "rival_ratio": rival_ratio_of(tables.method),
        "crop": tables.crop,
        "empty_scene": False,
        "thumbnail_size": wide,
        "upright_thumbnail_size": upright,
        "thumbnail_recipe": RECIPE,
        "info": {key: value for key, value in tables.info().items() if key not in left_out},
    }
    return _texts(settings) | naming(tables.names)
