"""A whole gallery as one ONNX model: from a thumbnail and k to the matches and the verdict."""

import numpy as np
import onnx
from onnx import helper

from edge.imaging.folders import OTHER, label_of
from edge.imaging.frame import Size
from edge.methods import rival_ratio_of
from edge.recognition.tables import TableRecogniser
from edge.store.data import GalleryData
from edge.store.graph_file import IR_VERSION, PRODUCER, seal
from export.graphs import builder_of
from export.graphs.confidence import (
    COHORT_NEAREST,
    accepts,
    confidence,
    even_gap,
    label_numbers,
    other_class_distance,
    other_class_rank,
)
from export.graphs.limits import check_size
from export.graphs.metadata import metadata, thumbnail_sizes
from export.graphs.tensors import Graph, Shape, Tensor, where

OPSET = 16


def _planes(*sizes: Size) -> Shape:
    return [3, *sizes[0][::-1]] if len(set(sizes)) == 1 else [3, "height", "width"]


def _nearest(tables: TableRecogniser, code: Tensor, k: Tensor) -> list[Tensor]:
    """The distances and positions of the nearest entries, k at most, and the distance of the nearest other class."""
    if not tables.names:
        return [code.graph.constant([], dtype) for dtype in (np.int32, np.int64, np.int32)]
    k = k.clip(1, len(tables.names))
    codes, numbers = tables.encoder.codes(tables.data.columns), label_numbers(tables.names)
    distances = builder_of(tables.method).distances(tables.method, codes, code, k.maximum(other_class_rank(numbers)))
    nearest, positions = distances.smallest(k)
    return [nearest, positions, other_class_distance(numbers, distances, positions.take(0))]


def _graph(tables: TableRecogniser) -> onnx.GraphProto:
    graph, method, builder = Graph(), tables.method, builder_of(tables.method)
    thumbnail, k = graph.tensor(np.uint8, "thumbnail"), graph.tensor(np.int64, "k")
    size, planes = method.thumbnail_size((1, 1)), _planes(*thumbnail_sizes(tables))
    code = builder.encode(method, thumbnail).named("code")
    own = builder.self_distortion(method, code)
    cohort = builder.distances(method, tables.data.cohort, code, graph.integers([COHORT_NEAREST]))
    even = even_gap(cohort, own, method.even_ratio)
    distances, positions, other_class = _nearest(tables, code, k)
    if tables.names:
        gap = distances.take(0) - own
        thousandths = confidence(gap, other_class - own, even, rival_ratio_of(method))
        known = accepts(tables.acceptance, gap, thousandths)
        if OTHER in map(label_of, tables.names):
            is_wanted = graph.constant([label_of(name) != OTHER for name in tables.names]).take(positions.take(0))
            known, thousandths = known & is_wanted, where(is_wanted, thousandths, 0)
    else:
        known, thousandths = graph.constant(False), graph.constant(0)

    outputs = [
        positions.named("positions").declared(["matches"]),
        distances.named("distances").declared(["matches"]),
        known.named("known").declared([]),
        thousandths.astype(np.float32).op("Div", 1000).named("confidence").declared([]),
        graph.constant(False).named("empty").declared([]),
        own.named("baseline").declared([]),
        even.named("even_gap").declared([]),
        code.declared(tables.encode(np.zeros((3, *size[::-1]), np.uint8)).shape),
    ]
    inputs = [thumbnail.declared(planes), k.declared([1])]
    return helper.make_graph(graph.nodes, method.name, inputs, outputs, graph.initializers())


def model_bytes(data: GalleryData) -> bytes:
    """The file of a gallery's graph. One that is too large is refused first."""
    tables = TableRecogniser(data)
    check_size(tables, tables.names)
    model = onnx.ModelProto(ir_version=IR_VERSION, producer_name=PRODUCER, graph=_graph(tables))
    model.opset_import.add(version=OPSET)
    for key, value in metadata(tables).items():
        model.metadata_props.add(key=key, value=value.decode())
    return seal(model.SerializeToString())
