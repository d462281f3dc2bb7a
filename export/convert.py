"""Writing a gallery as an ONNX graph."""

import os

from edge.errors import UsageError
from edge.recognition.tables import open_tables
from edge.store.atomic import atomic_write, locked
from edge.store.container import is_onnx
from edge.store.data import GalleryData
from export.graphs.model import model_bytes
from export.sources import check_replaceable


def save_graph(contents: GalleryData, path: str) -> None:
    """As `GalleryData.save`, but as a graph. One that is too large is refused before the file is opened."""
    data = model_bytes(contents)
    with atomic_write(path) as file:
        file.write(data)


def convert(source: str | os.PathLike[str], output: str | os.PathLike[str]) -> GalleryData:
    """Write the graph of a msgpack gallery, in place of an earlier graph but of no other file."""
    source, output = os.fspath(source), os.fspath(output)
    if is_onnx(source):
        raise UsageError(f"{source} is an ONNX file, which cannot be converted. The msgpack gallery comes first.")
    if not is_onnx(output):
        raise UsageError(f"The graph's name must end in .onnx, and {output} does not.")
    contents = open_tables(source).data
    with locked(output):
        check_replaceable(output)
        save_graph(contents, output)
    return contents
