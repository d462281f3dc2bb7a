"""The three ways to learn a signature, on small generated galleries."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

from edge.errors import EdgeError, UsageError
from edge.gallery import Gallery
from edge.imaging.folders import Photo
from edge.imaging.images import read_frame
from edge.methods.embedder import Embedder, Normalisation
from edge.store.builtin import general
from edge.store.schema import write_gallery
from export.build import assemble
from export.trainers import signature, train
from export.trainers.photos import Photos, every_core
from export.trainers.signature_general import train_general
from tests.support import scene

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(signature, "DAY_VIEWS", 200)
    monkeypatch.setattr(signature, "NIGHT_VIEWS", 100)
    monkeypatch.setattr(signature, "SCENES", 50)


def built(pictures, on_error=pytest.fail, **options):
    with every_core() as executor:
        photos = Photos([Photo(*pair) for pair in pictures.items()], executor, on_error)
        return Gallery.of(assemble(photos, train("signature", photos, options, seed=0)))


def graph(path, shape, node, kind=TensorProto.FLOAT):
    ends = [helper.make_tensor_value_info("in", kind, shape)], [helper.make_empty_tensor_value_info("out")]
    model = helper.make_model(helper.make_graph([node], "teacher", *ends), opset_imports=[helper.make_opsetid("", 16)])
    model.ir_version = 8
    onnx.save(model, path)
    return str(path)


def mean_over(*axes):
    return helper.make_node("ReduceMean", ["in"], ["out"], axes=axes, keepdims=0)


def test_a_model_of_one_photo_serves_others_added_later():
    method = built({"only": scene(99)}).tables.method
    codes = np.array(
        [[method.encode(read_frame(scene(n, view), 128).thumbnail((128, 128))) for n in range(12)] for view in (0, 1)]
    )
    assert (codes[1].astype(int) @ codes[0].T).argmax(1).tolist() == list(range(12))


def test_folder_names_change_nothing_unless_they_are_learned():
    first = built({f"{n % 2}/{n}": scene(n) for n in range(4)})
    second = built({str(n): scene(n) for n in range(4)})
    np.testing.assert_equal(dict(first.tables.method.tables), dict(second.tables.method.tables))


def test_labels_draw_unrelated_pictures_together_and_still_tell_them_apart():
    gallery = built({f"{n % 3}/{n}": scene(n) for n in range(15)} | {"loose": scene(15)}, learn_labels=True)
    for n in range(15):
        matches = gallery.search(scene(n, view=1), 5).matches
        assert matches[0].name == f"{n % 3}/{n}"
        assert {match.label for match in matches} == {str(n % 3)}
    assert gallery.search(scene(15, view=1)).matches[0].name == "loose"


def test_more_labels_than_dimensions_combine_with_a_teacher(tmp_path):
    teacher = graph(tmp_path / "colour.onnx", [1, 3, 32, 32], mean_over(2, 3))
    gallery = built({f"{n}/0": scene(n) for n in range(80)}, learn_labels=True, teacher=teacher)
    assert gallery.tables.method.learned_from == "labels and teacher"
    assert sum(gallery.search(scene(n, view=1)).matches[0].label == str(n) for n in range(80)) >= 78


def test_colour_queries_find_a_grey_gallery_and_grey_queries_too():
    gallery = built({str(n): scene(n).convert("L") for n in range(12)})
    for mode in "RGB", "L":
        found = [gallery.search(scene(n, view=1).convert(mode)).matches[0].name for n in range(12)]
        assert sum(name == str(n) for n, name in enumerate(found)) >= 11


@pytest.mark.parametrize("learn_labels", [False, True])
def test_a_gallery_of_both_kinds_finds_each_from_either_kind_of_query_in_65_bytes(learn_labels, tmp_path):
    pictures = {f"{n}/0": scene(n).convert("RGB" if n % 3 else "L") for n in range(12)}
    write_gallery(built(pictures, learn_labels=learn_labels).tables.data, str(tmp_path / "g.msgpack"))
    gallery = Gallery.open(tmp_path / "g.msgpack")
    gallery.add(scene(12), "12")
    assert gallery.info()["code_bytes"] == 65
    for mode in "RGB", "L":
        found = [gallery.search(scene(n).convert(mode)).matches[0].label for n in range(13)]
        assert found == [str(n) for n in range(13)]
        assert sum(gallery.search(scene(n, view=1).convert(mode)).matches[0].label == str(n) for n in range(12)) >= 11


def test_a_gallery_of_flat_pictures_keeps_them_apart():
    colours = "black", "white", "grey", "red", "darkred", "blue"
    gallery = built({colour: Image.new("RGB", (9, 9), colour) for colour in colours})
    for colour in colours:
        own, other = gallery.search(Image.new("RGB", (64, 48), colour), 2).matches
        assert (own.name, own.distance) == (colour, 0)
        assert other.distance > gallery.tables.method.copy_gap


def test_a_sample_by_label_keeps_rare_labels_whole(monkeypatch):
    monkeypatch.setattr(signature, "MOST_PHOTOS", 10)
    names = [f"common/{n}" for n in range(200)] + ["rare/0", "rare/1"]
    photos = Photos([Photo(name, b"") for name in names], None, pytest.fail)
    chosen = signature.sample(photos, True, np.random.default_rng(0)).tolist()
    assert len(chosen) == 10 and chosen[-2:] == [200, 201]


def test_the_built_in_model_is_made_by_this_code():
    made, shipped = train_general(scenes=70), general()
    assert made.parameters == shipped.parameters
    np.testing.assert_equal(made.codebooks, shipped.codebooks)
    assert made.colour.weights.shape == shipped.colour.weights.shape


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learn_labels": True}, "--learn-labels needs two labels or more, and the photos have only 'a'"),
        ({"teacher_mean": "0.5"}, "need --teacher"),
        ({"teacher": "t.onnx", "teacher_mean": "1,2"}, "--teacher-mean takes"),
        ({"teacher": "t.onnx", "teacher_mean": "nan"}, "--teacher-mean takes"),
        ({"teacher": "t.onnx", "teacher_deviation": "1,0,1"}, "--teacher-deviation takes"),
    ],
)
def test_an_impossible_option_is_refused_before_any_photo_is_read(options, words):
    with pytest.raises(UsageError, match=words):
        built({"a/0": b"no picture", "loose": b"no picture"}, **options)


def test_a_label_whose_photos_cannot_be_read_does_not_count():
    with pytest.raises(UsageError, match="only 'a'"):
        built({"a/0": scene(0), "b/0": b"no picture"}, lambda error: None, learn_labels=True)


def test_a_wrong_teacher_is_refused_by_name_before_any_photo_is_read(tmp_path):
    (tmp_path / "page.onnx").write_text("<html>")
    for path, cause in [
        (tmp_path / "absent.onnx", "is not a file"),
        (tmp_path / "page.onnx", "cannot be loaded"),
        (graph(tmp_path / "text.onnx", [1, 77], mean_over(0), TensorProto.INT64), "does not take an image"),
        (graph(tmp_path / "sound.onnx", [1, 1, 80, 300], mean_over(2, 3)), "does not take an image"),
        (graph(tmp_path / "score.onnx", [1, 3, 8, 8], mean_over(1, 2, 3)), "gives no embedding"),
    ]:
        with pytest.raises(EdgeError, match=cause) as refusal:
            built({"0": b"no picture"}, teacher=path)
        assert str(path) in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("shape", "node", "size"),
    [
        ([1, 3, 20, 30], mean_over(2, 3), (30, 20)),
        ([4, 20, 30, 3], mean_over(1, 2), (30, 20)),
        (["batch", "channels", "height", "width"], mean_over(2, 3), (224, 224)),
        ([1, 3, 8, 8], helper.make_node("Identity", ["in"], ["out"]), (8, 8)),
        ([1, 8, 8, 3], mean_over(1), (8, 8)),
    ],
)
def test_a_teacher_gets_normalised_rgb_at_its_own_size_and_layout(tmp_path, shape, node, size):
    teacher = Embedder(graph(tmp_path / "t.onnx", shape, node), "It", Normalisation([0.5, 0.4, 0], [0.25]))
    assert teacher.size == size
    embedding = teacher.embed(read_frame(Image.new("RGB", (50, 40), (204, 102, 51)), 128))
    np.testing.assert_allclose(embedding, [1.2, 0, 0.8], atol=0.04)
