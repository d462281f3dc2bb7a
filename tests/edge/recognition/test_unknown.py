import dataclasses

import numpy as np
import pytest
from PIL import Image

from edge import Gallery
from edge.imaging.images import read_frame
from edge.recognition.encoder import encoder_of
from edge.recognition.threshold import fitted
from edge.recognition.unknown import is_known
from edge.store.builtin import general
from edge.store.schema import write_gallery
from tests.support import scene

USUAL = 9000


def bare_frames(seed):
    random, shape = np.random.default_rng(seed), (480, 640, 3)
    wall = np.linspace(120, 200, 640)[None, :, None] * [1, 0.95, 0.85] + random.normal(0, 3, shape)
    frames = np.zeros(shape), np.full(shape, 255), random.uniform(0, 255, shape), wall
    return [frame.astype(np.uint8) for frame in frames]


def threshold_of(entries):
    """The fitted threshold of entries given as a label and a place on a line, in roots of the usual gap."""
    method = dataclasses.replace(general(), copy_gap=800, impostor_gap=USUAL, paired=False)
    empty, codes = encoder_of(method).empty(), np.zeros((len(entries), 64), np.int8)
    codes[:] = np.array([[round(place * USUAL**0.5 / 8)] for _, place in entries])
    rows = ({"heads": code[:16], "tails": code[16:], "layouts": np.zeros(4, np.uint8)} for code in codes)
    return fitted(
        empty.extended(zip((f"{label}/{n}" for n, (label, _) in enumerate(entries)), rows, strict=True))
    ).threshold


def test_bare_frames_are_unknown_at_any_threshold_until_one_is_taught(things):
    gallery = Gallery.open(things)
    assert not any(gallery.search(frame, threshold=10**9).known for frame in bare_frames(0))
    assert gallery.search(scene(7), threshold=10**9).known
    gallery.add(bare_frames(0)[1], "snow")
    assert [gallery.search(frame).label for frame in bare_frames(1)] == [None, "snow", None, None]


def on_belt(belt, colour, side):
    frame = np.full((240, 320, 3), belt, np.uint8)
    frame[100 : 100 + side, 140 : 140 + side] = colour
    return frame


def test_a_black_frame_is_not_the_dim_part_that_was_taught_on_black(tmp_path):
    gallery, black = Gallery.create(tmp_path / "g.msgpack"), np.zeros((480, 640, 3), np.uint8)
    gallery.add(on_belt(5, 60, 20), "part")
    assert [gallery.search(frame).known for frame in (black, on_belt(5, 60, 20))] == [False, True]


def test_a_bare_picture_must_be_nearer_than_a_poor_copy():
    flat, shown = np.zeros((3, 128, 128), np.uint8), encoder_of(general()).thumbnail(read_frame(scene(0), 128))
    assert [is_known(gap, 7500, 3000, flat, flat) for gap in (1000, 1001)] == [True, False]
    assert [is_known(gap, 7500, 3000, flat, shown) for gap in (3000, 3001)] == [True, False]
    assert [is_known(gap, 7500, 3000, shown, shown) for gap in (7500, 7501)] == [True, False]


def test_a_white_part_on_a_grey_belt_is_not_the_red_one_of_its_shape(tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(on_belt(60, (255, 120, 120), 90), "red")
    assert [gallery.search(on_belt(60, colour, 90)).known for colour in ((250, 120, 120), 160, 240)] == [
        True,
        False,
        False,
    ]


def test_labels_far_apart_leave_the_usual_threshold_and_close_ones_narrow_it():
    assert threshold_of([("a", 0), ("b", 2), ("c", 4)]) == USUAL
    assert threshold_of([("a", 0), ("b", 1), ("c", 2)]) == pytest.approx(0.6 * USUAL, rel=0.2)


def test_varied_labels_widen_it_up_to_a_limit_but_one_odd_picture_does_not():
    assert USUAL < threshold_of([("a", 1.12 * n) for n in range(6)]) < 1.8 * USUAL
    assert threshold_of([("a", 2 * n) for n in range(4)]) == USUAL * 9 // 5
    assert threshold_of([("a", 0), ("a", 0.5), ("a", 1), ("a", 1.5), ("a", 6)]) == USUAL


def test_varied_labels_do_not_widen_it_past_other_labels_that_lie_close():
    def two_labels(apart):
        return threshold_of([(label, 2.4 * n + shift) for n in range(3) for label, shift in (("a", 0), ("b", apart))])

    assert two_labels(0.2) == two_labels(0.9) == USUAL * 2 // 3
    assert USUAL * 2 // 3 < two_labels(1.2) < 1.44 * USUAL


def test_without_labels_only_a_walk_widens_it():
    assert threshold_of([("", 2 * n) for n in range(5)] * 9) == USUAL
    assert threshold_of([("", 0.7 * n) for n in range(9)]) == USUAL * 6 // 5


def test_bursts_change_nothing():
    for entries in ([("a", 0), ("b", 2)], [("a", 1.12 * n) for n in range(6)]):
        assert threshold_of(entries * 20) == threshold_of(entries)


def test_a_burst_of_one_picture_does_not_outvote_the_rest():
    varied = [("a", place) for place in (0, 0.4, 1.5, 2.7, 3.9, 5.1)]
    assert threshold_of(varied + [("a", 0)] * 100) == threshold_of(varied) > USUAL
    labels = [("a", 0), ("b", 0.5), ("c", 3), ("d", 6), ("e", 9)]
    assert threshold_of(labels + [("a", 0)] * 100) == threshold_of(labels) == USUAL
    apart = [("", 2 * n) for n in range(5)] + [("", 0.5)]
    assert threshold_of(apart + [("", 0)] * 100) == USUAL


def test_the_threshold_keeps_up_with_teaching_unless_it_is_fixed(tmp_path):
    def on_one_table(seed):
        table = scene(100)
        table.paste(scene(seed).resize((90, 70), Image.Resampling.BOX), (115, 85))
        return table

    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(on_one_table(0), "first")
    assert gallery.threshold == general().impostor_gap
    gallery.add(on_one_table(1), "second")
    assert gallery.threshold < general().impostor_gap
    gallery.remove(label="second")
    assert Gallery.open(gallery.path).threshold == general().impostor_gap
    write_gallery(dataclasses.replace(gallery.tables.data, threshold=7, threshold_fixed=True), gallery.path)
    gallery.add(on_one_table(1), "second")
    assert gallery.threshold == 7
