"""edge/recognition/graph.py and edge/store/graph_file.py. These tests need the exporter, so they are here."""

import dataclasses
import json
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from edge import Crop, EdgeError, Gallery, GalleryError
from edge.errors import UsageError
from edge.store.container import reading
from edge.store.graph_file import GRAPH_VERSION, GraphFile, seal
from edge.store.schema import write_gallery
from export.graphs.model import model_bytes
from tests.edge.released import FOLDER, on_belt
from tests.export.graphs.galleries import contents_of, graph_of, queries, repeated
from tests.support import assert_refused, run, scene


@pytest.fixture
def path(tmp_path):
    (tmp_path / "g.onnx").write_bytes(model_bytes(repeated(contents_of("color"), 2)))
    return tmp_path / "g.onnx"


@pytest.fixture
def photo(tmp_path):
    scene(0, 0).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def reseal(path, change=lambda model: None, **metadata):
    """Edit a model, and give it a right checksum again."""
    model = onnx.load(path)
    change(model)
    texts = {entry.key: entry.value for entry in model.metadata_props[:-1]}
    helper.set_model_props(model, texts | {key: json.dumps(value) for key, value in metadata.items()})
    path.write_bytes(seal(model.SerializeToString()))


def assert_alike(gallery, graph, pictures):
    for picture in pictures:
        code = graph.encode(picture)
        np.testing.assert_array_equal(code, gallery.encode(picture), strict=True)
        assert graph.recogniser.self_distortion(code) == gallery.tables.method.self_distortion(code)
        assert graph.rank(code.copy(), 4) == gallery.rank(code, 4)
        for ours, theirs in zip(graph.recogniser.nearest(code, 99), gallery.recogniser.nearest(code, 99), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
        for threshold in (None, 0, 2**31 - 1):
            assert graph.search(picture, 3, threshold=threshold) == gallery.search(picture, 3, threshold=threshold)


@pytest.mark.parametrize("kind", ["signature", "signature-paired", "mrvq-lookup", "region", "region-trees"])
def test_it_behaves_as_the_msgpack_gallery(kind, tmp_path):
    contents = dataclasses.replace(contents_of(kind), crop=Crop(0.05, 0, 1, 0.95))
    gallery, graph = Gallery.of(contents), graph_of(contents, tmp_path)
    assert_alike(gallery, graph, queries()[:6])
    assert graph.search(scene(1), 2**70, (0, 0, 0.3, 1)) == gallery.search(scene(1), 99, (0, 0, 0.3, 1))
    assert (len(graph), graph.names, graph.labels) == (len(gallery), gallery.names, gallery.labels)
    assert (graph.crop, graph.threshold, graph.recogniser.method_name) == (
        gallery.crop,
        gallery.threshold,
        gallery.recogniser.method_name,
    )


def test_a_released_one_with_an_empty_scene_still_finds_its_largest_object():
    graph = Gallery.open(FOLDER / "v2/region-rig.onnx")
    assert graph.search(on_belt(None)).empty
    found = graph.search(on_belt(1, 3))
    assert [thing.label for thing in found.objects] == [found.label] == ["thing1"]
    assert graph.rank(graph.encode(on_belt(1, 3))) == found.matches
    with pytest.raises(UsageError, match="stored crop"):
        graph.search(scene(0), crop=(0, 0, 0.5, 0.5))


def test_an_empty_one_answers_unknown(tmp_path):
    contents = repeated(contents_of("signature"), 0)
    assert_alike(Gallery.of(contents), graph_of(contents, tmp_path), [scene(0)])


def test_names_that_are_not_utf8_come_back_the_same(tmp_path):
    contents = dataclasses.replace(repeated(contents_of("color"), 2), names=["caf\udce9/a\\udce9.jpg", "東/\x1b.jpg"])
    assert graph_of(contents, tmp_path).search(scene(0, 0)) == Gallery.of(contents).search(scene(0, 0))


def test_threads_may_share_one(tmp_path):
    graph = graph_of(contents_of("region"), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        ranked = list(pool.map(lambda picture: graph.rank(graph.encode(picture)), queries()))
    assert ranked == [graph.search(picture).matches for picture in queries()]


def test_foreign_codes_thumbnails_and_a_k_of_0_are_refused(path):
    graph = Gallery.open(path)
    code = graph.encode(scene(0))
    for wrong in (code[1:], code.astype(np.int32), code.tolist()):
        with pytest.raises(UsageError, match="does not come from"):
            graph.rank(wrong)
    with pytest.raises(UsageError, match="thumbnail"):
        graph.answer(np.zeros((3, 128, 768), np.uint8))
    with pytest.raises(UsageError, match="at least 1"):
        graph.search(scene(0), 0)


def test_changing_one_says_to_convert_again(path, photo):
    before, graph = path.read_bytes(), Gallery.open(path)
    for change in (lambda: graph.add(photo, "new"), lambda: graph.remove(label="label0")):
        with pytest.raises(EdgeError, match=r"Change the msgpack gallery.*convert again"):
            change()
    assert_refused(run("edge-query", "add", path, photo), "msgpack", "convert again")
    assert path.read_bytes() == before


@pytest.mark.slow
def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    with path.open("r+b") as file:
        for length in reversed(range(len(whole))):
            file.truncate(length)
            with pytest.raises(GalleryError, match=r"is (cut short|empty).*Copy it again"):
                Gallery.open(path)


@pytest.mark.slow
def test_any_flipped_bit_is_refused(path):
    whole = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(whole):
            for bit in range(8) if min(at, len(whole) - at) < 40 else [at % 8]:
                file.seek(at), file.write(bytes([byte ^ 1 << bit]))
                with pytest.raises(GalleryError, match=r"checksum\. Copy"):
                    Gallery.open(path)
            file.seek(at), file.write(bytes([byte]))
    assert len(Gallery.open(path)) == 2


def test_any_bytes_under_a_right_checksum_are_read_or_refused(path):
    body = path.read_bytes()[: -len(seal(b""))]

    @given(st.lists(st.tuples(st.integers(0, len(body) - 1), st.binary(max_size=12)), min_size=1, max_size=3))
    def check(changes):
        changed = bytearray(body)
        for at, data in changes:
            changed[at : at + len(data)] = data
        path.write_bytes(seal(bytes(changed)))
        try:
            with reading(str(path)):
                assert GraphFile(str(path)).part(["code"], ["baseline"])
        except GalleryError as error:
            assert str(path) in str(error)

    check()


def test_loading_and_saving_with_onnx_keeps_it_valid(path):
    onnx.save(onnx.load(path), path)
    assert len(Gallery.open(path)) == 2


def test_a_newer_format_says_to_upgrade(path):
    reseal(path, lambda model: setattr(model, "doc_string", "a new field"), format_version=GRAPH_VERSION + 1)
    with pytest.raises(GalleryError, match=rf"format version {GRAPH_VERSION + 1}.*Upgrade edge-vq"):
        Gallery.open(path)


@pytest.mark.parametrize(
    "metadata",
    [{"names": [1, 2]}, {"names": "ab"}, {"threshold": -1}, {"crop": [1, 1, 0, 0]}, {"thumbnail_size": [0, 10**9]}],
)
def test_impossible_metadata_is_refused(path, metadata):
    reseal(path, **metadata)
    with pytest.raises(GalleryError, match="is not a valid gallery"):
        Gallery.open(path)


def test_a_graph_that_does_not_fit_its_metadata_gives_no_answer(path, photo):
    reseal(path, names=["only.jpg"])
    assert_refused(run("edge-query", "search", path, photo), path, "not among its names")
    reseal(path, lambda model: model.graph.node.pop(0))
    assert_refused(run("edge-query", "search", path, photo), path, "cannot run", "convert the gallery again")


def _outside(name):
    tensor = numpy_helper.from_array(np.zeros(4, np.uint8), name)
    onnx.external_data_helper.set_external_data(tensor, "outside.bin")
    tensor.ClearField("raw_data")
    return tensor


def _in_a_loop(model):
    body = helper.make_graph([], "body", [], [], [_outside("x")])
    model.graph.node.append(helper.make_node("Loop", [], ["y"], body=body))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.graph.initializer.append(_outside("x")),
        lambda model: model.graph.node.append(helper.make_node("Constant", [], ["x"], value=_outside("x"))),
        lambda model: model.graph.sparse_initializer.add(values=_outside("x")),
        lambda model: model.functions.add(name="f"),
        lambda model: model.graph.node.append(helper.make_node("Gelu", ["k"], ["x"], domain="com.microsoft")),
        _in_a_loop,
    ],
)
def test_external_data_and_custom_operators_never_reach_onnxruntime(path, change, monkeypatch):
    reseal(path, change)
    monkeypatch.setattr("onnxruntime.InferenceSession", pytest.fail)
    with pytest.raises(GalleryError, match="external data or custom code"):
        Gallery.open(path)


def test_someone_elses_model_and_a_cut_file_get_one_line(path, photo, shared):
    model = shared / "models/mobilenetv3-small.onnx"
    assert_refused(run("edge-query", "search", model, photo), model, "not an edge-vq gallery", "edge-export")
    path.write_bytes(path.read_bytes()[:5000])
    assert_refused(run("edge-query", "info", path), path, "cut short", "Copy it again")
    assert_refused(run("edge-query", "info", path.with_name("none.onnx")), "none.onnx", "No such file")


def query_without(modules, *arguments):
    script = f"import sys; sys.modules.update(dict.fromkeys({modules})); from edge.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)


def test_it_needs_onnxruntime_and_nothing_else_and_msgpack_does_not(path, photo, tmp_path):
    assert_refused(query_without(["onnxruntime"], "search", path, photo), path, 'pip install ".[onnx]"')
    write_gallery(contents_of("color"), str(tmp_path / "g.msgpack"))
    for modules, gallery in (
        (["onnx", "export"], path),
        (["onnxruntime", "edge.store.graph_file"], tmp_path / "g.msgpack"),
    ):
        result = query_without(modules, "search", gallery, photo)
        assert (result.returncode, result.stderr) == (0, "")


def test_onnxruntimes_telemetry_is_off_before_it_is_imported(path, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("import os; print(os.environ['ORT_DISABLE_TELEMETRY']); raise SystemExit")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    del variables["ORT_DISABLE_TELEMETRY"]
    assert run("edge-query", "info", path, env=variables).stdout == "1\n"


def test_one_that_is_dropped_frees_its_graph_at_once(path):
    """`watch` opens the file again whenever it changes, and may not reach a collection for hours."""
    gallery = Gallery.open(path)
    gallery.rank(gallery.encode(scene(0)))
    graph = weakref.ref(gallery.recogniser._graph)
    del gallery
    assert graph() is None
