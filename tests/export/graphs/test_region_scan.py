"""The floors by which a `region` graph rules pictures out must never change its answer."""

import dataclasses

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from edge import Gallery
from edge.engine.region import BLOCKS, FEATURES
from edge.engine.topk import NO_LIMIT
from export.graphs import region
from export.graphs.tensors import Graph
from tests.export.graphs.galleries import contents_of, graph_of, repeated
from tests.oracles.region import distortions

COUNT = 150
KINDS = ("region", "region-trees", "region-fixed")


def with_codewords(contents, draw):
    """draw(shape) gives the bytes of all the roots, and of all the children."""
    drawn = {name: draw(contents.columns[name].shape).astype(np.uint8) for name in ("roots", "children")}
    return dataclasses.replace(contents, columns={**contents.columns, **drawn})


def code_of(method, blocks, random, least_size=1):
    return np.append(blocks, random.integers(least_size, method.leaves + 1, method.regions)).astype(np.uint8)


def assert_same_rankings(contents, codes, folder):
    graph, gallery, count = graph_of(contents, folder), Gallery.of(contents), len(contents.names)
    for code in codes:
        for k in (1, 2, 10, count - 1, count + 1):
            np.testing.assert_equal(graph.recogniser.nearest(code, k), gallery.recogniser.nearest(code, k))


def unranked(contents, code, k):
    """The builder's distances to every entry, on the reference evaluator, and the true ones."""
    graph, method = Graph(), contents.method
    found = region.distances(
        method,
        Gallery.of(contents).tables.encoder.codes(contents.columns),
        graph.constant(code),
        graph.constant([k], np.int64),
    )
    body = onnx.helper.make_graph(graph.nodes, "scan", [], [found.declared(None)], graph.initializers())
    model = onnx.helper.make_model(body, opset_imports=[onnx.helper.make_opsetid("", 16)])
    blocks, sizes = method.unpack(code)
    true = distortions(
        blocks, method.starts, sizes, method.index(Gallery.of(contents).tables.encoder.codes(contents.columns)).trees
    )
    return ReferenceEvaluator(model).run(None, {})[0], true


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("levels", [(0, 255), (7, 8), range(256)], ids=["extreme", "close", "any"])
def test_any_codewords_rank_as_in_the_runtime(kind, levels, tmp_path):
    random = np.random.default_rng(0)
    contents = with_codewords(repeated(contents_of(kind), COUNT), lambda shape: random.choice(levels, shape))
    pictures = [random.choice(levels, (FEATURES, runs)).repeat(BLOCKS // runs, 1) for runs in (1, 32, BLOCKS)]
    pictures += [np.full((FEATURES, BLOCKS), level) for level in (0, 255)]
    assert_same_rankings(contents, [code_of(contents.method, blocks, random) for blocks in pictures], tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_tie_goes_to_the_lower_position_though_its_floor_is_the_highest(kind, tmp_path):
    """All are equally far. The first's floor is its distance, and the others have the query inside their boxes."""
    contents = with_codewords(repeated(contents_of(kind), COUNT), lambda shape: np.full(shape, 116))
    contents.columns["children"][1:, :, :, 1] = 84
    code = code_of(contents.method, np.full((FEATURES, BLOCKS), 100), np.random.default_rng(0), least_size=2)
    assert graph_of(contents, tmp_path).recogniser.nearest(code, 1).positions.tolist() == [0]
    assert_same_rankings(contents, [code], tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_floors_that_rule_out_nothing_leave_a_full_search(kind, tmp_path):
    """Every box holds the whole query, so every floor is 0."""
    random = np.random.default_rng(0)
    contents = with_codewords(repeated(contents_of(kind), COUNT), lambda shape: random.integers(0, 9, shape))
    contents.columns["children"][:, :, :, 1] += 240
    code = code_of(contents.method, random.integers(9, 240, (FEATURES, BLOCKS)), random, least_size=2)
    np.testing.assert_equal(*unranked(contents, code, 1))
    assert_same_rankings(contents, [code], tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_far_pictures_are_ruled_out_by_floors_under_their_distances(kind):
    random = np.random.default_rng(0)
    contents = repeated(contents_of(kind), COUNT)
    contents = with_codewords(contents, lambda shape: (random.integers(0, 20, shape).T + np.arange(COUNT)).T)
    code = code_of(contents.method, random.integers(0, 30, (FEATURES, BLOCKS)), random, least_size=2)
    found, true = unranked(contents, code, 3)
    ruled_out = found != true
    assert ruled_out.sum() > COUNT // 2
    assert (found <= true).all() and np.sort(true)[2] < found.min(initial=NO_LIMIT, where=ruled_out)
