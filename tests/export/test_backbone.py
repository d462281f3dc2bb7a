"""Galleries with a backbone, through add and build. The networks are made with `onnx`, so the tests are here."""

import dataclasses
import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageOps

from edge import EdgeError, Gallery
from edge.cli import main
from edge.engine.signature import FEATURES, GREY_FEATURES, SHAPE_FEATURES
from edge.imaging.images import read_frame
from edge.methods.embedder import CONFIG, Embedder, Normalisation
from edge.methods.onnx_models import names_other_files
from edge.methods.signature_backbone import MOST_BYTES, Backbone
from edge.store.migration.version_2 import with_embedding_first
from edge.store.schema import write_gallery
from export.build import build
from export.convert import convert, convert_to_c
from export.trainers import signature
from tests.edge.teaching.test_impostors import GREEN, RED, shot
from tests.support import rig_shot, save_scenes, scene


def network(nodes, shape=(1, 3, 32, 32), weights=(), **more):
    ends = [helper.make_tensor_value_info("in", TensorProto.FLOAT, shape)], [helper.make_empty_tensor_value_info("out")]
    graph = helper.make_graph(nodes, "network", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8, **more)


def layout(cell=8, weights=()):
    """It gives the colour of each cell, so it sees where things lie, which a signature is taught to overlook."""
    pool = helper.make_node("AveragePool", ["in"], ["cells"], kernel_shape=[cell] * 2, strides=[cell] * 2)
    return network([pool, helper.make_node("Flatten", ["cells"], ["out"])], weights=weights)


def saved(model, path):
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def model(tmp_path):
    return saved(layout(), tmp_path / "layout.onnx")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.msgpack"


@pytest.fixture
def photos(tmp_path):
    return save_scenes(tmp_path / "photos", range(3), range(2))


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    for name, count in ("DAY_VIEWS", 60), ("NIGHT_VIEWS", 20), ("SCENES", 40):
        monkeypatch.setattr(signature, name, count)


def add(*words):
    return main(["add", *map(str, words)])


def labels_found(path):
    gallery = Gallery.open(path)
    return [gallery.search(scene(seed, 5)).label for seed in range(3)]


THINGS = ["thing0", "thing1", "thing2"]


def test_what_only_the_network_tells_apart_is_learned(path, tmp_path, model, capsys):
    def lit(seed, side):
        """A grey texture whose middle is a little redder on one side."""
        pixels = np.random.default_rng(seed).normal(120, 25, (128, 128, 1)) + np.zeros(3)
        pixels[32:96, :, 0] += np.linspace(-25, 25, 128)[:: 1 if side == "right" else -1]
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    sides = ["left", "right"] * 10
    for seed, side in enumerate(sides[:6]):
        (tmp_path / "sides" / side).mkdir(parents=True, exist_ok=True)
        lit(seed, side).save(tmp_path / "sides" / side / f"{seed}.png")

    def right():
        gallery = Gallery.open(path)
        return sum(gallery.search(lit(n, side)).label == side for n, side in enumerate(sides, 100))

    add(path, tmp_path / "sides")
    assert right() <= 15
    add(path, "--backbone", model)
    assert right() == 20
    assert "left and right are confused" in capsys.readouterr().err
    add(tmp_path / "new.msgpack", tmp_path / "sides", "--backbone", model)
    assert "confused" not in capsys.readouterr().err


@pytest.mark.parametrize("label", [None, "only"])
def test_one_picture_is_known_again_and_nothing_else_is(path, model, label):
    gallery = Gallery.create(path, backbone=model)
    assert not gallery.search(scene(0)).matches
    gallery.add(scene(0), label)
    assert gallery.search(scene(0, 1)).known
    others = [scene(1), scene(2), Image.new("RGB", (64, 48)), Image.effect_noise((64, 48), 50)]
    assert not any(gallery.search(other).known for other in others)
    plain = Gallery.create(path.with_name("plain.msgpack"))
    plain.add(scene(0))
    ours, theirs = (one.search(ImageOps.flip(scene(0))).matches[0].distance for one in (gallery, plain))
    assert ours > 2 * theirs


def test_one_add_neither_writes_the_model_again_nor_embeds_the_kept_pictures(path, tmp_path, photos, monkeypatch):
    ballast = numpy_helper.from_array(np.random.default_rng(0).random(500_000, np.float32), "ballast")
    model = saved(layout(weights=[ballast]), tmp_path / "large.onnx")
    add(path, photos, "--backbone", model)
    model.unlink()
    gallery, before, runs, embed = Gallery.open(path), os.stat(path), [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *arguments: runs.append(1) or embed(*arguments))
    gallery.add(scene(3), "thing3")
    assert len(runs) < 6
    assert os.stat(path).st_ino == before.st_ino and 0 < os.path.getsize(path) - before.st_size < 500_000
    assert labels_found(path) == THINGS and gallery.search(scene(3, 1)).label == "thing3"


def test_the_same_backbone_again_changes_nothing_and_another_replaces_it(path, tmp_path, photos, model):
    add(path, photos, "--backbone", model)
    before = path.read_bytes()
    assert add(path, "--backbone", model) == 0 and path.read_bytes() == before
    add(path, "--backbone", saved(layout(4), tmp_path / "finer.onnx"))
    assert Gallery.open(path).info()["backbone"] == "finer.onnx" and labels_found(path) == THINGS


def test_objects_on_a_background_are_named_at_any_angle(path, model):
    gallery = Gallery.create(path, backbone=model)
    gallery.add(rig_shot(None, 0), background=True)
    for seed in 0, 1:
        gallery.add(rig_shot(seed, 1), str(seed))
    found = [gallery.search(rig_shot(seed, 2, angle)).objects[0].label for seed, angle in [(0, 90), (1, 45), (2, 0)]]
    assert found == ["0", "1", None]


@pytest.mark.parametrize(
    ("method", "cause"), [("signature", "edge-export build --backbone"), ("color", "only signature")]
)
@pytest.mark.slow
def test_a_gallery_that_cannot_take_one_says_why(path, photos, model, method, cause, capsys):
    build(photos, path, method)
    before = path.read_bytes()
    assert add(path, "--backbone", model) == 1
    assert cause in capsys.readouterr().err and path.read_bytes() == before


@pytest.mark.slow
def test_retraining_keeps_the_backbone_until_it_is_reset(path, photos, model):
    build(photos, path, options={"backbone": model, "learn_labels": True})
    model.unlink()
    build([path, photos], path)
    info = Gallery.open(path).info()
    assert (info["backbone"], info["learned_from"]) == ("layout.onnx", "labels") and labels_found(path) == THINGS
    build([path, photos], path, reset=True)
    assert "backbone" not in Gallery.open(path).info()


def test_exports_that_cannot_hold_it_refuse_by_name(path, tmp_path, photos, model):
    Gallery.create(path, backbone=model).add(scene(0))
    for export, output in (convert, tmp_path / "g.onnx"), (convert_to_c, tmp_path / "c"):
        with pytest.raises(EdgeError, match="a backbone"):
            export(str(path), str(output))
        assert not output.exists()
    with pytest.raises(EdgeError, match="a backbone"):
        build(photos, tmp_path / "g.onnx", options={"backbone": model})
    convert(path, tmp_path / "shared.msgpack", pictures=False)
    assert Gallery.open(tmp_path / "shared.msgpack").search(scene(0, 1)).known


def external():
    tensor = TensorProto(name="weights", data_type=TensorProto.FLOAT, dims=[4], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def test_a_wrong_model_is_refused_in_one_line_and_no_gallery_is_started(path, tmp_path, photos, capsys):
    def node(operator, **attributes):
        return [helper.make_node(operator, ["in"] * (2 if operator == "Sub" else 1), ["out"], **attributes)]

    (tmp_path / "page.onnx").write_text("<html>")
    (tmp_path / "cut.onnx").write_bytes(layout().SerializeToString()[:60])
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(MOST_BYTES + 1)
    for name, model, cause in [
        ("absent", None, "is not a file"),
        ("page", None, "not an ONNX model"),
        ("cut", None, "cut short"),
        ("huge", None, "the limit is"),
        ("text", network(node("Identity"), (1, 77)), "does not take an image"),
        ("poster", network(node("Identity"), (1, 3, 50_000, 50_000)), "the limit is"),
        ("filter", network(node("Identity")), "3 numbers, expected 16"),
        ("pixels", network(node("Flatten"), (1, 3, 64, 64)), "12,288 numbers"),
        ("zeros", network(node("Sub"), (1, 32, 32, 3)), "gives no embedding"),
        ("split", layout(weights=[external()]), "other files"),
    ]:
        file = saved(model, tmp_path / f"{name}.onnx") if model else tmp_path / f"{name}.onnx"
        assert add(path, photos, "--backbone", file) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line and str(file) in line and not path.exists()


def test_external_data_is_found_wherever_a_model_can_hold_a_tensor():
    def holders(tensor):
        constant = helper.make_node("Constant", [], ["out"], value=tensor)
        sparse = onnx.SparseTensorProto(values=tensor)
        branch = helper.make_graph([constant], "branch", [], [])
        yield network([], weights=[tensor])
        yield network([constant])
        yield network([helper.make_node("Constant", [], ["out"], sparse_value=sparse)])
        yield network([helper.make_node("If", ["in"], ["out"], then_branch=branch, alpha=0.5)])
        yield network([], functions=[helper.make_function("local", "f", [], ["out"], [constant], [])])
        yield onnx.ModelProto(graph=onnx.GraphProto(sparse_initializer=[sparse]))

    for tensor, expected in (external(), True), (numpy_helper.from_array(np.ones(4)), False):
        assert {names_other_files(model.SerializeToString()) for model in holders(tensor)} == {expected}
    assert names_other_files(network([helper.make_node("EPContext", ["in"], ["out"])]).SerializeToString())


def test_a_gallerys_own_model_may_not_name_another_file(path, tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.bin").write_bytes(bytes(16))
    data = Gallery.create(path, backbone=model).tables.data
    embedder = Embedder(layout(weights=[external()]).SerializeToString(), "", Normalisation())
    method = dataclasses.replace(data.method, backbone=Backbone("split.onnx", 48, embedder))
    write_gallery(dataclasses.replace(data, method=method), str(path))
    with pytest.raises(EdgeError, match="gallery's backbone keeps data in other files"):
        Gallery.open(path).add(scene(0))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"image_mean": [0.5, 0.4, 0], "image_std": [0.25] * 3, "rescale_factor": 1 / 255}, [1.2, 0, 0.8]),
        ({"image_mean": 100, "image_std": 50, "do_rescale": False}, [2.08, 0.04, -0.98]),
        ({"do_normalize": False, "image_mean": None}, [0.8, 0.4, 0.2]),
    ],
)
def test_the_gallery_keeps_the_normalisation_that_a_hub_puts_beside_a_model(path, tmp_path, config, expected):
    (tmp_path / "onnx").mkdir()
    (tmp_path / CONFIG).write_text(json.dumps(config), "utf-8-sig")
    Gallery.create(path, backbone=saved(layout(), tmp_path / "onnx" / "model.onnx"))
    (tmp_path / CONFIG).unlink()
    embedder = Gallery.open(path).tables.method.backbone.embedder
    embedding = embedder.embed(read_frame(Image.new("RGB", (50, 40), (204, 102, 51)), 128))
    np.testing.assert_allclose(embedding[::16], expected, atol=0.05)


@pytest.mark.parametrize(
    "text", ["", "[1]", "{}", '{"image_mean": [0, 0], "image_std": 1}', '{"image_mean": 0, "image_std": 0}']
)
def test_a_wrong_normalisation_is_refused_by_name(path, tmp_path, model, text):
    (tmp_path / CONFIG).write_text(text)
    with pytest.raises(EdgeError, match=CONFIG):
        Gallery.create(path, backbone=model)


def test_a_model_with_no_normalisation_beside_it_gets_a_note(path, model, capsys):
    assert add(path, "--backbone", model) == 0
    assert "RGB from 0 to 1" in capsys.readouterr().err


def test_a_search_without_a_backbone_imports_nothing_of_one(path):
    Gallery.create(path).add(scene(0))
    script = (
        "import sys, numpy, edge; edge.Gallery.open(sys.argv[1]).search(numpy.zeros((9, 9), 'u1')); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert "edge.methods.signature" in modules and not any(word in modules for word in ("backbone", "embedder", "onnx"))


def test_version_2s_weights_for_a_backbone_are_moved_to_where_its_features_now_lie():
    random = np.random.default_rng(0)
    embedding, shape, own = (random.integers(0, 128, size) for size in (64, SHAPE_FEATURES, FEATURES))
    then, now = (
        np.concatenate([own[:GREY_FEATURES], embedding, own[GREY_FEATURES:]]),
        np.concatenate([embedding, shape, own]),
    )
    sizes = {"table.colour_weights": FEATURES + 64, "table.grey_weights": GREY_FEATURES + 64}
    old = {name: random.integers(-127, 128, (64, size), np.int8) for name, size in sizes.items()}
    new = with_embedding_first({"method": "signature"}, {**old, "table.backbone": np.zeros(1, np.uint8)})
    for name, size in sizes.items():
        assert np.array_equal(new[name] @ now[: size + SHAPE_FEATURES], old[name] @ then[:size])


def test_a_bare_belt_is_not_the_small_part_that_was_taught_on_it(path, model):
    gallery = Gallery.create(path, backbone=model)
    for seed in range(2):
        gallery.add(shot(GREEN, RED, 30, seed), "red")
    assert [gallery.search(shot(GREEN, colour, 30, 9)).label for colour in (None, RED)] == [None, "red"]
