import dataclasses
import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge import Gallery
from edge.engine.signature import GREY_FEATURES, features
from edge.errors import EdgeError
from edge.imaging.folders import Photo
from edge.imaging.images import read_frame, to_image
from edge.methods.signature_groups import mirrored
from edge.store.builtin import general
from edge.store.schema import write_gallery
from edge.teaching import learning
from edge.teaching.enrolment import enrol
from tests.support import scene


def taught(path, pictures):
    enrol(str(path), [Photo(*pair) for pair in pictures.items()], pytest.fail)
    return Gallery.open(path)


def weights(gallery):
    return gallery.tables.method.colour.weights.tobytes()


def test_add_draws_unrelated_pictures_of_one_label_together(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", {f"{n % 3}/{n}": scene(n) for n in range(12)} | {"loose": scene(12)})
    for n in range(12):
        result = gallery.search(scene(n, view=1), 4)
        assert (result.label, result.matches[0].name) == (str(n % 3), f"{n % 3}/{n}")
        assert {match.label for match in result.matches} == {str(n % 3)}
    assert gallery.search(scene(12, view=1)).matches[0].name == "loose"
    assert np.mean([gallery.search(scene(n)).confidence for n in range(13, 23)]) < 0.5


def lit(image, random, change):
    shade = 1 + random.uniform(-change, change) * np.linspace(-1, 1, image.width)[:, None]
    gain = (
        random.uniform(1 - 1.5 * change, 1 + change)
        * shade
        * (1 + random.uniform(-change, change) * np.array([0.4, 0, -0.4]))
    )
    return (
        (np.asarray(image) * gain + random.normal(0, 2, (image.height, image.width, 1))).clip(0, 255).astype(np.uint8)
    )


def gate(right):
    image = scene(0, size=(320, 240))
    for bar in np.linspace(130, right, 10):
        ImageDraw.Draw(image).line((bar, 130, bar, 195), (225, 225, 220), 3)
    return image


def arrow(way):
    image = Image.new("RGB", (320, 240), (200, 190, 160))
    outline = [(-90, -15), (20, -15), (20, -60), (100, 0), (20, 60), (20, 15), (-90, 15)]
    ImageDraw.Draw(image).polygon([(160 + way * x, 120 + y) for x, y in outline], (20, 40, 120))
    return image


@pytest.mark.parametrize("states", [(gate(142), gate(220)), (arrow(-1), arrow(1))], ids=["gate", "mirror images"])
def test_two_states_taught_in_one_light_are_named_in_another(states, tmp_path):
    random = np.random.default_rng(0)
    shots = {
        f"{label}/{n}": lit(image, random, 0.03) for label, image in zip("ab", states, strict=True) for n in range(5)
    }
    gallery = taught(tmp_path / "g.msgpack", shots)
    assert [gallery.search(lit(image, random, 0.2)).label for image in states * 8] == ["a", "b"] * 8
    assert not gallery.search(scene(3)).known


def test_the_model_follows_the_labels_back_to_the_built_in_one(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", {"a/0": scene(0), "a/1": scene(1)})
    assert weights(gallery) != general().colour.weights.tobytes()
    assert gallery.info()["learned_from"] == "photos"  # so that a build does not ask for a second label
    gallery.relabel("a/1", to="b")
    assert weights(gallery) == weights(taught(tmp_path / "h.msgpack", {"a/0": scene(0), "b/1": scene(1)}))
    assert gallery.info()["learned_from"] == "labels"
    gallery.add(scene(2), name="loose")
    gallery.remove("a/0", label="b")
    assert weights(gallery) == general().colour.weights.tobytes()
    assert gallery.search(scene(2, 1)).known


def test_a_picture_taught_again_under_another_label_is_a_correction(things):
    gallery = Gallery.open(things)
    gallery.add(scene(5), "thing0", "mistake.jpg")
    done = gallery.add(scene(5), "other", "mistake.jpg")
    assert done.names == ["other/mistake.jpg"] and "thing0/mistake.jpg" in done.warnings[0]
    assert (len(gallery), gallery.labels["thing0"], gallery.search(scene(5, 1)).label) == (10, 3, "other")
    for label in "other", None:
        with pytest.raises(EdgeError, match="has that picture already"):
            gallery.add(scene(5), label)


def test_a_picture_that_version_1_kept_is_still_recognised_after_learning(things):
    jpeg, gallery = io.BytesIO(), Gallery.open(things)
    to_image(read_frame(scene(5), 384), 384).save(jpeg, "JPEG", quality=90)
    gallery.add(scene(5), "old", "a.jpg")
    write_gallery(gallery.tables.data.with_pictures({"old/a.jpg": jpeg.getvalue()}), things)
    gallery.add(scene(6), "new")
    with pytest.raises(EdgeError, match=r"already, as old/a\.jpg"):
        gallery.add(scene(5), "old")


@pytest.mark.parametrize("kind", ["no pictures", "teacher"])
def test_a_gallery_keeps_a_model_that_it_could_not_make_again(kind, things):
    data = Gallery.open(things).tables.data
    by_teacher = dataclasses.replace(data, method=dataclasses.replace(data.method, learned_from="teacher"))
    write_gallery(by_teacher if kind == "teacher" else data.without_pictures(), things)
    gallery = Gallery.open(things)
    gallery.add(scene(5), "new")
    assert weights(gallery) == data.method.colour.weights.tobytes()
    assert [gallery.search(scene(seed, 4)).label for seed in (5, 1)] == ["new", "thing1"]


@pytest.mark.parametrize("most_views", [1000, 8])
def test_a_gallery_taught_over_time_is_the_one_taught_at_once(tmp_path, monkeypatch, most_views):
    monkeypatch.setattr(learning, "MOST_VIEWS", most_views)
    pictures = {f"thing{seed}/{view}": scene(seed, view) for seed in range(4) for view in range(3)}
    for name, picture in pictures.items():
        slow = taught(tmp_path / "slow.msgpack", {name: picture})
    once = taught(tmp_path / "once.msgpack", pictures)
    answers = [[gallery.search(scene(seed, 6)) for seed in range(4)] for gallery in (slow, once)]
    assert answers[0] == answers[1] and [one.label for one in answers[0]] == [f"thing{seed}" for seed in range(4)]


def test_a_label_is_learned_again_when_it_has_grown_by_a_quarter_and_a_new_one_at_once(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", {f"{n % 2}/{n}": scene(n) for n in range(16)})
    before = weights(gallery)
    gallery.add(scene(16), "0", "waits")
    assert weights(gallery) == before and gallery.search(scene(16, 1)).matches[0].name == "0/waits"
    gallery.add(scene(17), "0")
    assert weights(gallery) != before
    for change in lambda: gallery.add(scene(18), "new"), lambda: gallery.remove("0/waits"):
        before = weights(gallery)
        change()
        assert weights(gallery) != before


def test_two_labels_for_one_scene_are_not_told_apart_by_its_noise(tmp_path):
    random = np.random.default_rng(0)
    gallery = taught(tmp_path / "g.msgpack", {f"{n % 2}/{n}": lit(scene(0), random, 0.01) for n in range(10)})
    assert np.mean([gallery.search(lit(scene(0), random, 0.01)).confidence for _ in range(20)]) < 0.55


def test_flat_colours_can_be_labels(tmp_path):
    colours = "black", "white", "red", "blue"
    gallery = taught(tmp_path / "g.msgpack", {f"{colour}/0": Image.new("RGB", (64, 48), colour) for colour in colours})
    assert tuple(gallery.search(Image.new("RGB", (99, 70), colour)).label for colour in colours) == colours


def test_a_mirror_images_features_are_a_reordering():
    thumbnail = read_frame(scene(0), 128).thumbnail((128, 128))
    own, mirror = (features(one, general().codebooks)[0].astype(int) for one in (thumbnail, thumbnail[..., ::-1]))
    assert abs(own[mirrored()] - mirror[:GREY_FEATURES]).mean() < abs(own - mirror)[:GREY_FEATURES].mean() / 3


def stroke(slant, seed):
    """A bar of any colour on a ground of any other."""
    random = np.random.default_rng(seed)
    ground, ink = random.integers(150, 256, 3), random.integers(0, 100, 3)
    image, x = Image.new("RGB", (128, 128), tuple(ground)), random.uniform(56, 72)
    ImageDraw.Draw(image).line((x - slant, 16, x + slant, 112), tuple(ink), int(random.integers(8, 20)))
    return image


def test_shape_counts_where_the_labels_differ_in_it_and_colour_where_they_differ_in_that(tmp_path):
    slants = {"left": -25, "upright": 0, "right": 25}
    shapes = {f"{label}/{n}": stroke(slant, 100 + slant + n) for label, slant in slants.items() for n in range(8)}
    gallery = taught(tmp_path / "shapes.msgpack", shapes)
    assert all(gallery.search(stroke(slant, n)).label == label for label, slant in slants.items() for n in range(8))
    assert gallery.info()["weights"]["colours"] < 0.1 and gallery.tables.method.extra

    def tinted(tint, seed):
        return (np.asarray(scene(seed).convert("L"))[..., None] * np.array(tint)).astype(np.uint8)

    tints = {"red": (1, 0.5, 0.5), "blue": (0.5, 0.5, 1)}
    gallery = taught(
        tmp_path / "tints.msgpack", {f"{label}/{n}": tinted(tints[label], n) for label in tints for n in range(6)}
    )
    assert gallery.info()["weights"]["colours"] > 0.9
    assert [gallery.search(tinted(tint, 20)).matches[0].label for tint in tints.values()] == list(tints)


def test_labels_of_one_picture_each_leave_shape_uncomputed(tmp_path):
    assert not taught(tmp_path / "g.msgpack", {f"{n}/0": scene(n) for n in range(3)}).tables.method.extra


def test_things_taught_from_bursts_of_one_view_are_named_from_other_sides(data, tmp_path):
    def shaken(file, seed):
        x, y, turn = np.random.default_rng(seed).uniform(-1, 1, 3)
        with Image.open(file) as image:
            return image.convert("RGB").rotate(turn, translate=(3 * x, 3 * y)).crop((20, 15, 300, 225))

    files = sorted((data / "ukbench/gallery").glob("*/*"))[1::10]
    gallery = taught(
        tmp_path / "g.msgpack", {f"{one.parent.name}/{n}": shaken(one, n) for one in files for n in range(5)}
    )
    views = [view for one in files for view in (data / "ukbench/queries" / one.parent.name).iterdir()]
    assert np.mean([gallery.search(view).label == view.parent.name for view in views]) >= 0.8
