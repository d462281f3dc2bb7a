"""The counting line that a gallery keeps, so that one drawn on the live page holds for every watch."""

from edge.errors import GalleryError, UsageError
from edge.gallery import Gallery
from edge.recognition.tables import TableRecogniser
from edge.tracking.line import Line


def stored_line(gallery: Gallery) -> Line | None:
    """An ONNX graph keeps none."""
    tables = gallery.recogniser
    stored = tables.data.settings.get("line") if isinstance(tables, TableRecogniser) else None
    try:
        return None if stored is None else Line.of(stored)
    except UsageError:
        raise GalleryError(f"{gallery.path} holds an impossible counting line.", "Copy it again.") from None
