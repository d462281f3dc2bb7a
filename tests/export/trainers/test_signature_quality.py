"""The signature's quality on real photos. Each floor is within 0.02 of the measured figure."""

import numpy as np
import pytest

from benchmarks.cases import poor_copy
from edge.gallery import Gallery
from export.build import assemble, build
from export.evaluation.evaluate import evaluate, find_queries
from export.trainers.photos import Photos, every_core


def trained(sources, tmp_path, **options):
    return Gallery.of(build(sources, tmp_path / "gallery.msgpack", options=options))


def assert_reaches(gallery, queries, mean_precision, first, truth=None):
    figures = evaluate(gallery, find_queries([queries], pytest.fail), pytest.fail, truth).figures
    assert figures["map"] >= mean_precision and figures["top1"] >= first, figures


@pytest.mark.parametrize(
    ("way", "floors"), [("photos", (0.685, 0.88)), ("labels", (0.93, 0.92)), ("teacher", (0.89, 0.925))]
)
def test_wang_and_its_copies(shared, data, tmp_path, way, floors):
    options = {"labels": {"learn_labels": True}, "teacher": {"teacher": shared / "models/mobilenetv3-small.onnx"}}
    gallery = trained([data / "wang/gallery"], tmp_path, **options.get(way, {}))
    assert_reaches(gallery, data / "wang/queries", *floors)
    photos = find_queries([data / "wang/gallery"], pytest.fail)
    found = [gallery.search(poor_copy(photo), 1).matches[0].name == photo.name for photo in photos]
    assert np.mean(found) >= 0.99


@pytest.mark.parametrize(("learn_labels", "floors"), [(False, (0.59, 0.72)), (True, (0.705, 0.70))])
def test_grocery(data, tmp_path, learn_labels, floors):
    gallery = trained([data / "grocery/gallery"], tmp_path, learn_labels=learn_labels)
    assert_reaches(gallery, data / "grocery/queries", *floors)


def test_ukbench(data, tmp_path):
    assert_reaches(trained([data / "ukbench/gallery"], tmp_path), data / "ukbench/queries", 0.945, 0.935)


def test_ukbench_on_a_model_of_ten_other_photos(data, tmp_path):
    method = trained(sorted((data / "wang/gallery").glob("*/*.jpg"))[::50], tmp_path).tables.method
    with every_core() as executor:
        photos = Photos(find_queries([data / "ukbench/gallery"], pytest.fail), executor, pytest.fail)
        assert_reaches(Gallery.of(assemble(photos, method)), data / "ukbench/queries", 0.94, 0.925)


def test_gardens_point_by_day_and_night(data, tmp_path):
    walk = data / "gardens-point"
    gallery = trained([walk / "gallery"], tmp_path)
    assert_reaches(gallery, walk / "queries", 0.815, 0.87, walk / "truth.csv")
    assert_reaches(gallery, walk / "queries-night", 0.50, 0.52, walk / "truth.csv")
