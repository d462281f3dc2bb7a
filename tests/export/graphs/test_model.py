import dataclasses
import itertools
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

from edge import Crop, Gallery
from edge.engine.signature import features
from edge.imaging.images import read_frame
from edge.methods import FAMILIES
from edge.recognition.tables import encoder_of
from edge.store.schema import write_gallery
from export.graphs.model import model_bytes
from export.trainers.photos import every_core
from tests.edge.released import FOLDER
from tests.export.graphs.galleries import (
    KINDS,
    assert_same_outputs,
    contents_of,
    graph_of,
    holding,
    method_of,
    queries,
    repeated,
    trained,
)
from tests.support import scene

ONE_A_FAMILY = ("signature", "color", "region-trees")


def session_of(contents):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model_bytes(contents), options)


def operators(graph):
    bodies = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    return {(node.domain, node.op_type) for node in graph.node}.union(*map(operators, bodies))


def assert_standard(contents, pictures):
    """The model passes the full check, and the reference evaluator gives the runtime's answers."""
    model = onnx.load_from_string(model_bytes(contents))
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(opset.domain, opset.version) for opset in model.opset_import]) == (8, [("", 16)])
    assert {domain for domain, _ in operators(model.graph)} == {""}
    for picture in pictures:
        assert_same_outputs(ReferenceEvaluator(model), contents, Gallery.of(contents).thumbnail(picture))


def test_every_method_is_tested():
    assert {method for method, _ in KINDS.values()} == set(FAMILIES) - {"keypoints"}  # which no graph can hold


@pytest.mark.parametrize("kind", KINDS)
def test_a_graph_gives_what_the_kernels_give(kind, capfd):
    contents = contents_of(kind)
    session = session_of(contents)
    answers = [assert_same_outputs(session, contents, Gallery.of(contents).thumbnail(query), 99) for query in queries()]
    assert {answer["known"] for answer in answers} == {True, False}
    assert capfd.readouterr() == ("", "")  # onnxruntime warns of unused constants and the like


@pytest.mark.parametrize("kind", KINDS)
def test_a_graph_is_standard(kind):
    assert_standard(contents_of(kind), [scene(0, 0, size=(240, 320)) if "signature" not in kind else scene(0, 0)])


@pytest.mark.parametrize("kind", KINDS)
def test_full_searches_are_argmin_and_look_ups_are_not(kind):
    used = operators(onnx.load_from_string(model_bytes(contents_of(kind))).graph)
    assert (("", "ArgMin") in used) == ("exact" in kind or "region" in kind)


@pytest.fixture(scope="module")
def wang(data):
    """A tenth of its gallery by name, and all its queries, decoded."""
    stored, asked = (sorted((data / "wang" / half).glob("*/*")) for half in ("gallery", "queries"))
    assert len(asked) == 500
    return {f"{path.parent.name}/{path.name}": path for path in stored[::10]}, [read_frame(path, 384) for path in asked]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("region-roots", "region-fixed")])
def test_all_of_wangs_queries_get_the_same_matches_and_verdicts(kind, wang, tmp_path):
    stored, asked = wang
    method = trained(kind, list(stored.values())) if "region" in kind else method_of(kind)  # region fits its sizes
    contents = holding(encoder_of(method).empty(), stored)
    gallery, graph = Gallery.of(contents), graph_of(contents, tmp_path)

    def differs(frame):
        return graph.search(frame, len(stored)) != gallery.search(frame, len(stored))

    with every_core() as executor:
        assert not np.flatnonzero(list(executor.map(differs, asked))).tolist()


@pytest.mark.parametrize("kind", ONE_A_FAMILY)
def test_any_planes_give_the_same_outputs(kind):
    contents = contents_of(kind)
    session, (width, height) = session_of(contents), contents.method.thumbnail_size((1, 1))

    @given(st.lists(st.integers(0, 255), min_size=1, max_size=6), st.sampled_from([1, 2, 8, 32]), st.integers(0, 99))
    def check(levels, cell, seed):
        coarse = np.random.default_rng(seed).choice(np.array(levels, np.uint8), (3, height // cell, width // cell))
        assert_same_outputs(session, contents, coarse.repeat(cell, 1).repeat(cell, 2))

    check()


@pytest.mark.parametrize("levels", [256, 3, 2])
def test_a_querys_trees_grow_and_are_pruned_as_the_runtimes(levels, tmp_path):
    """Even noise takes every one of Lloyd's steps, and few levels make ties."""
    contents, random = contents_of("region-trees"), np.random.default_rng(levels)
    graph = graph_of(contents, tmp_path)
    for varied in (1, 2, 3, 6) * 2:
        blocks = np.zeros((6, 4096), int)
        blocks[:varied] = np.resize(
            random.integers(0, levels, (varied, 4096 if levels > 3 else 21)).T, (4096, varied)
        ).T
        code = np.append(blocks * (255 // (levels - 1)), random.integers(1, 6, 9)).astype(np.uint8)
        assert graph.recogniser.self_distortion(code) == contents.method.self_distortion(code)
        assert graph.rank(code, 20) == Gallery.of(contents).rank(code, 20)


@pytest.mark.parametrize("kind", ["signature", "signature-paired"])
def test_the_signature_turns_grey_where_the_runtimes_does(kind):
    contents = contents_of(kind)
    session, luma = session_of(contents), Gallery.of(contents).thumbnail(scene(2))[0].astype(int)
    found = set()
    for slope, contrast, specks in itertools.product((-9, -5, 0, 9, 30, 48, 70), (1, 20), (0, 8, 9, 40)):
        planes = np.array([luma // contrast + 20, *[128 + (luma // contrast + 20) * slope // 128] * 2]).clip(0, 255)
        planes[1:, 14:18, : 2 * specks] = 60  # half of them where a timestamp may be
        found.add((slope > 0, features(planes.astype(np.uint8), contents.method.codebooks)[1] <= 16))
        assert_same_outputs(session, contents, planes.astype(np.uint8))
    assert len(found) == 4


@pytest.mark.parametrize("kind", ONE_A_FAMILY)
def test_a_gallery_of_several_batches_breaks_ties_by_position(kind):
    contents = repeated(contents_of(kind), 701)
    session, thumbnail = session_of(contents), Gallery.of(contents).thumbnail(scene(0, 4))
    for k in (1, 10, 700, 2**40):
        assert_same_outputs(session, contents, thumbnail, k)
    assert_standard(contents, [scene(0, 4)])


@pytest.mark.parametrize("kind", ONE_A_FAMILY)
@pytest.mark.parametrize("count", [0, 1])
def test_a_gallery_may_be_empty_or_have_one_entry(kind, count):
    contents = repeated(contents_of(kind), count)
    answer = assert_same_outputs(session_of(contents), contents, Gallery.of(contents).thumbnail(scene(0, 0)))
    assert (len(answer["positions"]), answer["known"]) == (count, bool(count))
    assert_standard(contents, [scene(0, 0)])


@pytest.mark.parametrize("kind", ["signature", "color"])
def test_the_verdict_turns_where_the_runtimes_does(kind):
    gallery = Gallery.of(contents_of(kind))
    thumbnail = gallery.thumbnail(scene(1, 5, size=(60, 45)))
    *_, gap, sure = gallery.answer(thumbnail)[:6]
    for key, refusing, accepting in ("threshold", gap - 1, gap), ("min_confidence", sure + 0.001, sure):
        for value in refusing, accepting:
            contents = gallery.tables.data.with_settings(**{key: value})
            assert assert_same_outputs(session_of(contents), contents, thumbnail)["known"] == (value == accepting)


@pytest.mark.parametrize("kind", ONE_A_FAMILY)
def test_the_nearest_other_label_counts_however_far_down_the_ranking_it_is(kind):
    contents = repeated(contents_of(kind), 14 * 40)
    contents = dataclasses.replace(
        contents, names=[f"{name}-{n}" for n in range(40) for name in contents_of(kind).names]
    )
    session, gallery = session_of(contents), Gallery.of(contents)
    for seed in 1, 2, 9:
        assert_same_outputs(session, contents, gallery.thumbnail(scene(seed, 5)), 1)


def test_the_cohort_adds_at_most_32_kib_to_a_compact_region_graph():
    released = Gallery.open(FOLDER / "v1/region.msgpack").tables.data
    assert len(model_bytes(released)) <= 131536 + 32 * 1024  # the first is its size from edge-vq 0.1


def test_the_metadata_names_and_labels_every_entry():
    names = ["cats/tom.jpg", "loose.jpg", 'Küche/東/a\n"b".jpg', "cats/caf\udce9.jpg"]
    contents = dataclasses.replace(repeated(contents_of("vq-exact"), 4), names=names, crop=Crop(0, 0.25, 1, 1))
    texts = session_of(contents).get_modelmeta().custom_metadata_map
    meta = {key: json.loads(text) for key, text in texts.items()}
    assert (meta["names"], meta["labels"], meta["label_numbers"]) == (names, ["cats", "Küche/東"], [0, None, 1, 0])
    assert (meta["method"], meta["threshold"], meta["crop"]) == ("vq", None, [0, 0.25, 1, 1])
    assert (meta["thumbnail_size"], meta["upright_thumbnail_size"]) == ([384, 256], [256, 384])
    assert "YCbCr" in meta["thumbnail_recipe"]


@pytest.mark.parametrize("count", [0, 100, 10_000])
@pytest.mark.parametrize("kind", ["signature", "signature-paired", "signature-halved"])
def test_the_signature_graph_is_at_most_half_as_large_again(kind, count, tmp_path):
    contents = repeated(contents_of(kind), count)
    write_gallery(contents, str(tmp_path / "g.msgpack"))
    assert len(model_bytes(contents)) <= 1.5 * (tmp_path / "g.msgpack").stat().st_size
