"""A tap teaches the object that the watcher showed, whatever the stored empty scene would make of the picture."""

import numpy as np
import pytest
from PIL import Image

from edge import EdgeError, Gallery
from edge.imaging.frame import Crop, point_comment, point_in_comment
from edge.imaging.silhouette import Silhouette
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.recogniser import frame_for
from edge.teaching.cropping import set_crop, taught_box
from edge.watch.observation import Observation
from export.build import build
from tests.edge.objects.belts import belt, box_of, labels

GHOST, PART = (5, 110, 70), (1, 140, 100)


@pytest.fixture(params=[None, (0.1, 0.1, 0.95, 0.9)], ids=["whole", "cropped"])
def watched(request, tmp_path):
    """A gallery whose empty scene held a thing that has gone, and a frame with a part that overlaps its place."""
    gallery, adaptive = Gallery.create(tmp_path / "g.msgpack", request.param), AdaptiveBackground()
    gallery.add(belt(GHOST), background=True)
    for frame in belt(), belt(shot=1), belt(PART):
        adaptive.advance(1)
        result = gallery.search(frame, adaptive=adaptive)
    seen = Observation(0, 0, result, None, 0, frame, crop=gallery.tables.crop, adapted=adaptive.last)
    for _ in range(3):  # The watch goes on while the person types.
        adaptive.advance(1)
        gallery.search(belt(light=np.linspace(0.7, 1, 320)[None]), adaptive=adaptive)
    return gallery, seen


def stored_box(gallery):
    tables = Gallery.open(gallery.path).tables
    return taught_box(tables, frame_for(tables, tables.data.pictures[tables.names[0]]), tables.crop)


def test_the_box_that_was_tapped_is_taught_though_the_stored_scene_gives_another(watched):
    gallery, seen = watched
    (shown,) = seen.result.objects
    assert shown.box == pytest.approx(box_of(*PART[1:]), abs=0.015)
    assert gallery.search(seen.picture).objects[0].box != pytest.approx(shown.box, abs=0.05)
    gallery.add(seen.picture, "part", at=seen.traced(shown.centre))
    assert stored_box(gallery) == pytest.approx(shown.box, abs=1e-3)
    assert labels(gallery.search(belt((1, 220, 150), GHOST))) == ["part"]


@pytest.mark.slow
def test_it_stays_that_object_when_entries_are_encoded_again(watched):
    gallery, seen = watched
    gallery.add(seen.picture, "part", at=seen.traced(None))
    gallery.add(belt((2, 220, 150), GHOST), "spare")
    gallery.add(Image.new("RGB", (320, 240), "magenta"), background=True)
    set_crop(gallery.path, Crop(0.2, 0.15, 0.95, 0.9))
    build([gallery.path], gallery.path)
    assert stored_box(gallery) == pytest.approx(seen.result.objects[0].box, abs=0.01)
    assert labels(Gallery.open(gallery.path).search(belt((1, 220, 150), GHOST))) == ["part"]


def test_a_tap_where_nothing_was_shown_is_refused(watched):
    with pytest.raises(EdgeError, match="no object lies there"):
        watched[1].traced((0.36, 0.31))


@pytest.mark.parametrize(
    "damage", [(b" 64 ", b" 9999 "), (b" 3 4 ", b" 300 400 "), (b"0.50000", b"nan"), (b" 4 ", b" ")]
)
def test_a_damaged_silhouette_leaves_the_point(damage):
    comment = point_comment(Silhouette.of((0.3, 0.3), (0.2, 0.2, 0.5, 0.4), np.eye(3, 4, dtype=bool), 64))
    assert point_in_comment(comment).mask.tolist() == np.eye(3, 4).tolist()
    point = point_in_comment(comment.replace(*damage))
    assert point == (0.3, 0.3) and not isinstance(point, Silhouette)
