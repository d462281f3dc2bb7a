import numpy as np
import pytest

from edge import Gallery
from edge.engine.keypoints import MOST_WORD_BITS
from edge.errors import stop
from edge.store.builtin import general_keypoints
from export.build import build
from export.evaluation.evaluate import evaluate, find_queries
from export.trainers import keypoints
from export.trainers.keypoints import DEVIATION
from export.trainers.keypoints_general import mosaic, train_general
from tests.edge.methods.test_keypoints import card, showing, taught


def saved(folder, pictures):
    for name, picture in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name)
    return folder


@pytest.mark.slow
def test_a_vocabulary_gives_unseen_views_of_a_point_mostly_the_same_signs_and_the_words_most_of_all():
    random = np.random.default_rng(1)
    pairs = np.concatenate([keypoints.pairs_in(mosaic(random), random) for _ in range(4)]).astype(int)
    for weights, offsets in train_general(mosaics=12), general_keypoints().vocabulary:
        values = pairs @ weights.T + offsets
        flips = ((values[:, 0] > 0) != (values[:, 1] > 0)).mean(0)
        assert flips[:MOST_WORD_BITS].mean() < flips[MOST_WORD_BITS:].mean() < 0.25
        assert (values > 0).mean((0, 1)) == pytest.approx(0.5, abs=0.1)
        assert values.std() == pytest.approx(DEVIATION, rel=0.1)


@pytest.mark.slow
def test_retraining_learns_a_vocabulary_keeps_what_was_taught_and_leaves_out_a_plain_photo(tmp_path, monkeypatch):
    monkeypatch.setattr(keypoints, "LEAST_PAIRS", 500)
    path, errors = taught(tmp_path / "g.msgpack", {"taught": card(9)}).path, []
    photos = {f"card{seed}/a.png": card(seed) for seed in range(5)} | {"plain/a.png": showing()}
    build([path, saved(tmp_path / "photos", photos)], path, on_error=errors.append)
    gallery = Gallery.open(path)
    assert (gallery.info()["method"], gallery.info()["learned_from"]) == ("keypoints", "photos")
    assert len(errors) == 1 and "plain/a.png was left out" in str(errors[0])
    things = gallery.search(showing((9, (160, 240), 1, 10), (3, (470, 240), 0.9, 170))).objects
    assert [thing.label for thing in things] == ["taught", "card3"]


def test_eval_names_what_search_names_and_can_leave_a_photos_own_entry_out(tmp_path):
    views = {f"card{seed}/{turn}.png": showing((seed, (320, 240), 1, turn)) for seed in range(2) for turn in (0, 50)}
    gallery = Gallery.create(tmp_path / "g.msgpack", method="keypoints")
    photos = find_queries([saved(tmp_path / "photos", views)], stop)
    for photo in photos:
        gallery.add(photo.picture, name=photo.name)
    both = saved(tmp_path / "queries", {"card0/a.png": showing((0, (160, 240), 1, 0), (1, (470, 240), 0.95, 0))})
    assert evaluate(gallery, photos, stop, leave_one_out=True).figures["named_rightly"] == 1
    assert evaluate(gallery, find_queries([both], stop), stop).figures["named_rightly"] == 1
