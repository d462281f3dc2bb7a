"""The trainers of both papers' methods, and the quality that they must reach."""

import functools
import io

import numpy as np
import pytest
from PIL import Image

from edge.engine.region import Tables
from edge.errors import UsageError
from edge.gallery import Gallery
from edge.imaging.folders import Photo
from edge.imaging.images import read_frame
from export.build import assemble
from export.evaluation.bursts import near_copies
from export.trainers import region, train
from export.trainers.histogram import reconstructed
from export.trainers.photos import Photos, every_core
from tests.oracles.region import to_luv
from tests.support import scene

PAPER_METHODS = ["color", "vq", "msvq", "mrvq", "region"]


def built(pictures, method, on_error=pytest.fail, **options):
    with every_core() as executor:
        photos = Photos([Photo(str(n), picture) for n, picture in enumerate(pictures)], executor, on_error)
        return Gallery.of(assemble(photos, train(method, photos, options, seed=0)))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *[("mrvq", {"sizes": sizes}) for sizes in ("64", "0+4", "4+257", "4+4,4+4", "many", "")],
        ("vq", {"sizes": "32+32"}),
        ("vq", {"encoder": "fast"}),
        ("vq", {"training_photos": 0}),
        *[("region", {"leaves": leaves}) for leaves in (0, 33)],
        *[("region", {"mean_size": size}) for size in (0.9, 5.41, float("nan"))],
        ("region", {"regions": 3}),
        ("region", {"fixed_size": True, "mean_size": 1.5}),
    ],
)
def test_an_impossible_option_is_refused_by_name_before_any_photo_is_read(method, options):
    with pytest.raises(UsageError, match="--" + next(iter(options)).replace("_", "-")):
        built([b"no picture"], method, **options)


@pytest.mark.parametrize(
    ("method", "options"), [*((name, {}) for name in PAPER_METHODS), ("msvq", {"encoder": "exact"})]
)
def test_flat_pictures_train_and_stay_apart(method, options):
    pictures = [Image.new("RGB", (9, 9), colour) for colour in ("black", "white", "red", "navy")]
    gallery = built(pictures, method, **options)
    for number, picture in enumerate(pictures):
        first, second = gallery.search(picture, k=2).matches
        assert (first.name, first.distance) == (str(number), 0)
        assert second.distance > gallery.tables.method.copy_gap


@pytest.mark.parametrize("encoder", ["lookup", "exact"])
def test_sizes_are_set_by_stage_and_channel_and_more_codewords_draw_a_picture_better(encoder):
    errors, thumbnail = [], read_frame(scene(0, size=(240, 320)), 384).thumbnail((256, 384))
    for sizes in ("2+2,2+2,2+2", "2+2,9+24,2+2"):
        method = built([scene(0)], "msvq", sizes=sizes, encoder=encoder).tables.method
        assert method.facts({})["sizes"] == sizes
        errors.append(((reconstructed(method, thumbnail).astype(int) - thumbnail) ** 2).mean((1, 2)))
    assert errors[1][1] < errors[0][1] / 4
    assert errors[1][0] == pytest.approx(errors[0][0])


def test_another_photo_trains_in_place_of_an_unreadable_one():
    errors = []
    assert len(built([b"no picture"] * 5 + [scene(0)], "vq", errors.append, training_photos=1, sizes="4")) == 1
    assert len(errors) == 5


def test_the_integer_luv_is_close_to_scikit_images():
    rgb2luv = pytest.importorskip("skimage.color").rgb2luv
    rgb = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    method = region.untrained(region.Settings())
    ours = to_luv(read_frame(rgb, 128).thumbnail((128, 128)), Tables(method.linear, method.lightness, None))
    errors = np.abs(ours.T - [0, 84, 136] - np.minimum(rgb2luv(rgb).reshape(-1, 3), 171))
    assert errors.mean() < 0.5
    assert errors.max() < 5  # saturated colours multiply the rounding of L* by up to 4, and YCbCr rounds too


@pytest.fixture(scope="module")
def wang(data):
    """Builds a gallery of all 1,000 images, once for each setting. Also gives their frames and classes."""
    paths = sorted((data / "wang").glob("*/*/*.jpg"))
    frames = [read_frame(path, 384) for path in paths]
    return functools.cache(functools.partial(built, frames)), frames, np.array([path.parent.name for path in paths])


def mean_average_precision(wang, method, **options):
    """Each image in turn is the query, and is left out of its own ranking."""
    build, frames, classes = wang
    gallery, precisions = build(method, **options), []
    for query, frame in enumerate(frames):
        ranked = gallery.recogniser.nearest(gallery.encode(frame), len(frames)).positions
        ranks = 1 + np.flatnonzero(classes[ranked[ranked != query]] == classes[query])
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return np.mean(precisions)


def test_the_histograms_reach_their_floors_on_wang_in_the_papers_order(wang):
    color, vq = (mean_average_precision(wang, method) for method in ("color", "vq"))
    for method in ("msvq", "mrvq"):
        lookup = mean_average_precision(wang, method)
        assert color < vq < lookup
        assert color >= 0.42 and vq >= 0.45 and lookup >= 0.48
        assert lookup == pytest.approx(mean_average_precision(wang, method, encoder="exact"), abs=0.01)


@pytest.mark.parametrize(
    ("options", "size", "floor"), [({}, 1.08, 0.465), ({"leaves": 32, "mean_size": 5.41}, 5.41, 0.495)]
)
def test_region_reaches_its_floors_on_wang(wang, options, size, floor):
    assert mean_average_precision(wang, "region", **options) >= floor
    assert wang[0]("region", **options).info()["mean_size"] == pytest.approx(size, abs=0.03)


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_a_photo_saved_again_finds_its_original_as_a_near_copy(wang, data, method):
    gallery, near = wang[0](method), []
    for number, path in list(enumerate(sorted((data / "wang").glob("*/*/*.jpg"))))[::20]:
        with Image.open(path) as image:
            image.save(copy := io.BytesIO(), "JPEG", quality=85)
        code = gallery.encode(copy.getvalue())
        positions, distances = gallery.recogniser.nearest(code, 1)
        assert positions[0] == number
        near.append(int(distances[0]) - gallery.tables.method.self_distortion(code) <= gallery.tables.method.copy_gap)
    assert np.mean(near) >= 0.95


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_next_to_no_different_photos_count_as_copies(wang, method):
    """Wang's hundred drawings of dinosaurs on one background are the hard part."""
    gallery = wang[0](method)
    assert sum(map(len, near_copies(gallery.tables.index, gallery.tables.method.copy_gap))) <= 4
