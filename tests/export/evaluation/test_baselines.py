import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from edge.imaging.images import read_frame
from export.evaluation import baselines
from export.evaluation.baselines import SYSTEMS
from export.trainers.region import Settings, untrained
from tests.support import scene


def features(picture):
    return untrained(Settings(regions=1)).blocks(read_frame(picture, 128).thumbnail((128, 128)))


STORED, ASKED = features(scene(1)), features(scene(2))


def distance(name, stored=STORED, asked=ASKED):
    return SYSTEMS[name].distances(SYSTEMS[name].entry(stored)[None], asked)[0]


@pytest.mark.parametrize(("name", "components"), [("codebook", 6), ("joint", 8)])
def test_a_codebook_gives_the_mean_distance_to_the_nearest_codeword(name, components):
    codebook = SYSTEMS[name].entry(STORED)
    assert codebook.shape == (8, components)
    expected = cdist(baselines._vectors(ASKED)[:, :components], codebook, "sqeuclidean").min(1).mean()
    assert distance(name) == pytest.approx(expected, rel=1e-4)


def test_backward_compression_swaps_the_two_images():
    assert distance("backward") == pytest.approx(distance("codebook", ASKED, STORED))
    assert distance("backward") != pytest.approx(distance("codebook"), rel=0.01)


def test_separate_training_takes_the_best_colour_and_then_its_best_position():
    model, total = SYSTEMS["separate"].entry(STORED), 0
    for block in baselines._vectors(ASKED):
        errors = np.square(model[:, :6] - block[:6]).sum(1)
        total += errors.min() + np.square(model[errors.argmin(), 6:].reshape(-1, 2) - block[6:]).sum(1).min()
    assert distance("separate") == pytest.approx(total / 4096, rel=1e-3)


def test_a_gaussian_costs_its_negative_log_likelihood(monkeypatch):
    monkeypatch.setattr(baselines, "SIZE", 1)
    stored = baselines._vectors(STORED).astype(float)
    gaussian = multivariate_normal(stored.mean(0), np.cov(stored.T, bias=True) + baselines.RIDGE * np.eye(8))
    expected = -gaussian.logpdf(baselines._vectors(ASKED)).mean() - 4 * np.log(2 * np.pi)
    assert distance("gmm") == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["joint", "separate", "gmm"])
def test_position_tells_a_picture_from_itself_upside_down(name):
    turned = np.ascontiguousarray(STORED[:, ::-1])
    assert distance("codebook", STORED, turned) == pytest.approx(distance("codebook", STORED, STORED), rel=1e-3)
    assert distance(name, STORED, turned) > 1.03 * distance(name, STORED, STORED)


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_finds_another_view_and_copes_with_a_flat_picture(name):
    flat = np.full((60, 80, 3), (200, 30, 30), np.uint8)
    system = SYSTEMS[name]
    entries = np.array([system.entry(features(picture)) for picture in (*map(scene, range(10)), flat)])
    assert [system.distances(entries[:10], features(scene(seed, view=1))).argmin() for seed in (3, 9)] == [3, 9]
    distances = system.distances(entries, features(flat))
    assert np.isfinite(distances).all()
    assert distances.argmin() == 10
