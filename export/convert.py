"""Writing a gallery as an ONNX graph."""

import os

from edge.contents import Contents
from edge.errors import UsageError
from edge.replacing import locked, replacing
from edge.storage import is_onnx
from export.graphs.model import model_bytes
from export.sources import check_replaceable


def save_graph(contents: Contents, path: str) -> None:
    """As `Contents.save`, but as a graph. One that is too large is refused before the file is opened."""
    data = model_bytes(contents)
    with replacing(path) as file:
        file.write(data)


def convert(source: str | os.PathLike[str], output: str | os.PathLike[str]) -> Contents:
    """Write the graph of a msgpack gallery, in place of an earlier graph but of no other file."""
    source, output = os.fspath(source), os.fspath(output)
    if is_onnx(source):
        raise UsageError(f"{source} is an ONNX file, which cannot be converted. The msgpack gallery comes first.")
    if not is_onnx(output):
        raise UsageError(f"The graph's name must end in .onnx, and {output} does not.")
    contents = Contents.read(source)
    with locked(output):
        check_replaceable(output)
        save_graph(contents, output)
    return contents
