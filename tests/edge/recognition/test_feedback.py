import json

import numpy as np
import pytest

from edge import Gallery
from edge.recognition.feedback import LIKED, UNLIKED
from export.build import build
from tests.support import assert_refused, run, save_scenes, scene


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return save_scenes(tmp_path_factory.mktemp("photos"), range(6), range(3))


def labels(result):
    return [match.label for match in result.matches]


@pytest.mark.parametrize(("method", "ending"), [("region", "msgpack"), ("color", "onnx")])
def test_matches_move_towards_what_is_liked_and_away_from_what_is_not(photos, tmp_path, method, ending):
    build(photos, path := tmp_path / f"g.{ending}", method)
    gallery, query = Gallery.open(path), scene(0, 7)
    plain = gallery.search(query, 18)
    liked = gallery.search(query, 18, like=[scene(4, 7), scene(4, 8)])
    assert labels(plain)[:3] == ["thing0"] * 3 and labels(liked)[:3] == ["thing4"] * 3
    assert liked._replace(matches=plain.matches) == plain == gallery.search(query, 18, like=[])
    second = labels(plain)[3]
    assert labels(gallery.search(query, 18, unlike=[scene(int(second[-1]), 7)])).index(second) > 3


def test_the_order_is_that_of_rocchios_moved_query(things):
    gallery, pictures = Gallery.open(things), [scene(seed, 7) for seed in (9, 8, 1)]
    stored = np.hstack([gallery.tables.data.columns[name] for name in ("heads", "tails")])
    query, liked, unliked = (gallery.encode(picture)[: stored.shape[1]].astype(float) for picture in pictures)
    moved = (query + LIKED * liked - UNLIKED * unliked) / (1 + LIKED - UNLIKED)
    expected = [gallery.names[at] for at in np.square(stored - moved).sum(1).argsort()]
    found = gallery.search(pictures[0], len(gallery), like=pictures[1:2], unlike=pictures[2:])
    assert [match.name for match in found.matches] == expected


def test_the_command_takes_files_and_folders_and_answers_as_python_does(photos, tmp_path):
    build(photos, path := tmp_path / "g.msgpack", "color", crop=(0.1, 0, 0.8, 1))
    query, unliked = photos / "thing0/0.jpg", photos / "thing2/1.jpg"
    printed = run(
        "edge-query", "search", path, query, "--like", photos / "thing4", "--unlike", unliked, "--json"
    ).stdout
    expected = Gallery.open(path).search(query, like=sorted((photos / "thing4").iterdir()), unlike=[unliked])
    assert json.loads(printed)["matches"] == expected.as_json()["matches"]
    assert_refused(run("edge-query", "search", path, query, query, "--like", path), "g.msgpack")


def test_what_cannot_be_refined_is_refused(things, tmp_path):
    with pytest.raises(ValueError, match="lists of pictures"):
        Gallery.open(things).search(scene(0), like="photo.jpg")
    with pytest.raises(ValueError, match="keypoints"):
        Gallery.create(tmp_path / "k.msgpack", method="keypoints").search(scene(0), like=[scene(1)])
    assert Gallery.create(tmp_path / "empty.msgpack").search(scene(0), like=[scene(1)]).matches == []
