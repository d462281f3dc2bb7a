"""A whole gallery as one ONNX model: from a thumbnail and k to the matches and the verdict."""

import numpy as np
import onnx
from onnx import helper

from edge.imaging.frame import Size
from edge.objects.background import ROTATIONS
from edge.store.data import GalleryData
from edge.store.graph_file import IR_VERSION, PRODUCER, seal
from export.graphs import builder_of
from export.graphs.background import subject_of
from export.graphs.limits import check_size
from export.graphs.metadata import metadata, thumbnail_sizes
from export.graphs.tensors import Graph, Shape, Tensor
from export.graphs.unknown import is_known

OPSET = 16


def _planes(*sizes: Size) -> Shape:
    return [3, *sizes[0][::-1]] if len(set(sizes)) == 1 else [3, "height", "width"]


def _nearest(contents: GalleryData, code: Tensor, k: Tensor) -> list[Tensor]:
    """The distances and positions of the k nearest entries, or of all if there are fewer."""
    if not contents.names:
        return [code.graph.constant([], dtype) for dtype in (np.int32, np.int64)]
    k = k.clip(1, len(contents.names))
    wanted = k * ROTATIONS if contents.cuts_out else k  # that many codes hold the best turn of k entries
    distances = builder_of(contents.method).distances(contents.method, contents.codes, code, wanted)
    if contents.cuts_out:
        distances = distances.reshape(-1, ROTATIONS).min(1)
    return distances.smallest(k)


def _graph(contents: GalleryData) -> onnx.GraphProto:
    graph, method, builder = Graph(), contents.method, builder_of(contents.method)
    thumbnail, k = graph.tensor(np.uint8, "thumbnail"), graph.tensor(np.int64, "k")
    size, planes = method.thumbnail_size((1, 1)), _planes(*thumbnail_sizes(contents))
    if contents.background:
        subject, empty = subject_of(thumbnail, contents.background, size)
        subject = subject.named("subject")
        inner = [subject.declared(_planes(size) if contents.cuts_out else planes)]
    else:
        subject, empty, inner = thumbnail, graph.constant(False), []
    code = builder.encode(method, subject).named("code")
    baseline = builder.self_distortion(method, code)
    distances, positions = _nearest(contents, code, k)
    if contents.names:
        known = is_known(distances.take(0) - baseline, contents, thumbnail, subject) & ~empty
    else:
        known = graph.constant(False)

    outputs = [
        positions.named("positions").declared(["matches"]),
        distances.named("distances").declared(["matches"]),
        known.named("known").declared([]),
        empty.named("empty").declared([]),
        baseline.named("baseline").declared([]),
        code.declared(method.encode(np.zeros((3, *size[::-1]), np.uint8)).shape),
    ]
    inputs = [thumbnail.declared(planes), k.declared([1])]
    return helper.make_graph(graph.nodes, method.name, inputs, outputs, graph.initializers(), value_info=inner)


def model_bytes(contents: GalleryData) -> bytes:
    """The file of a gallery's graph. One that is too large is refused first."""
    check_size(contents, contents.names)
    model = onnx.ModelProto(ir_version=IR_VERSION, producer_name=PRODUCER, graph=_graph(contents))
    model.opset_import.add(version=OPSET)
    for key, value in metadata(contents).items():
        model.metadata_props.add(key=key, value=value.decode())
    return seal(model.SerializeToString())
