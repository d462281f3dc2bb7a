"""Writing a gallery in another form: as an ONNX graph, as C, or as a copy that may leave its pictures out."""

import os
from collections.abc import Sequence

from edge.errors import UsageError
from edge.recognition.opening import as_tables, open_stored
from edge.recognition.recogniser import StoredRecogniser
from edge.store.atomic import atomic_write, locked
from edge.store.container import is_onnx
from edge.store.data import GalleryData
from edge.store.schema import write_gallery
from export.firmware.folder import exportable, summary, write_folder
from export.graphs.model import model_bytes
from export.inputs.replacing import check_earlier_copy, replaced_gallery


def save_graph(data: GalleryData, path: str, made_from: Sequence[str] = ()) -> None:
    """As `write_gallery`, but as a graph. One that is too large is refused before the file is opened."""
    model = model_bytes(data)
    with atomic_write(path, made_from) as file:
        file.write(model)


def _opened(source: str) -> StoredRecogniser:
    if is_onnx(source):
        raise UsageError(f"{source} is an ONNX file, which cannot be converted. The msgpack gallery comes first.")
    return open_stored(source)


def convert_to_c(source: str, folder: str) -> tuple[GalleryData, str]:
    """Write the C library with a gallery in it. Returns the gallery, and a sentence on the memory that it needs."""
    stored = _opened(source)
    layout = exportable(stored)
    write_folder(layout, folder, source)
    return stored.data, summary(layout)


def convert(source: str | os.PathLike[str], output: str | os.PathLike[str], pictures: bool = True) -> GalleryData:
    """Write the graph of a msgpack gallery, or a copy of it, which nobody can read who cannot read the source.

    It takes the place only of a graph, or of an earlier copy without pictures.
    pictures: whether a copy keeps them. A graph never does.
    """
    source, output = os.fspath(source), os.fspath(output)
    if not output.lower().endswith((".onnx", ".msgpack")):
        raise UsageError(
            f"The new file's name must end in .onnx or .msgpack, and {output} does not. For C, add --to c."
        )
    stored = _opened(source)
    whole = (as_tables(stored, source) if is_onnx(output) else stored).data
    data = whole if pictures else whole.without_pictures()
    with locked(output):
        if old := replaced_gallery(output):
            check_earlier_copy(output, old, whole)
        (save_graph if is_onnx(output) else write_gallery)(data, output, [source])
    return data
