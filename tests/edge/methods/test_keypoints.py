import io
import json
import random
import string

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import edge
from edge import Crop, Gallery
from edge.errors import EdgeError, ImpossibleData
from edge.methods import keypoints_index
from edge.store.builtin import general_keypoints
from edge.teaching.cropping import set_crop
from export.build import build
from tests.support import assert_refused, run

VGA = 640, 480
CARD = 200, 280


def card(seed, size=CARD):
    """Small shapes of every grey, as a printed picture has."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (2 * size[0], 2 * size[1]), "grey")
    draw = ImageDraw.Draw(image)
    for radius in np.geomspace(70, 8, size[0] * size[1] // 150):
        corners = random.uniform(0, image.size) + random.normal(0, radius, (3, 2))
        draw.polygon(corners.ravel().tolist(), tuple(random.integers(0, 256, 3).tolist()))
    return image.reduce(2)


def showing(*cards, ground=None):
    """A frame with each (seed, centre, zoom, degrees clockwise) card on it."""
    frame = ground.copy() if ground else Image.new("RGB", VGA, "tan")
    for seed, (x, y), zoom, degrees in cards:
        one = card(seed).convert("RGBA").resize((round(CARD[0] * zoom), round(CARD[1] * zoom)))
        one = one.rotate(-degrees, Image.Resampling.BICUBIC, expand=True)
        frame.paste(one, (x - one.width // 2, y - one.height // 2), one)
    return frame


def page(seed, size):
    image, words = Image.new("RGB", VGA, "white"), random.Random(seed)
    for top in range(10, VGA[1], size * 4 // 3):
        line = " ".join("".join(words.choices(string.ascii_lowercase, k=words.randint(2, 8))) for _ in range(20))
        ImageDraw.Draw(image).text((10, top), line, "black", ImageFont.load_default(size))
    return image


def pattern(kind, period):
    y, x = np.mgrid[: VGA[1], : VGA[0]]
    return ((x // period + (y // period if kind == "chequers" else 0)) % 2 * 200 + 20).astype(np.uint8)


def taught(path, pictures):
    gallery = Gallery.create(path, method="keypoints")
    for label, picture in pictures.items():
        gallery.add(picture, label, "0.jpg")
    return gallery


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("cards") / "cards.msgpack", {f"card{seed}": card(seed) for seed in range(4)})


@pytest.mark.parametrize(("zoom", "degrees"), [(0.6, 200), (1, 30), (1.5, -100)])
def test_a_card_in_clutter_is_named_with_its_corners_at_any_size_and_turn(cards, zoom, degrees):
    result = cards.search(showing((2, (300, 250), zoom, degrees), ground=card(50, VGA)))
    (thing,) = result.objects
    turned = np.array([-1 - 1.4j, 1 - 1.4j, 1 + 1.4j, -1 + 1.4j]) * 100 * zoom * np.exp(1j * np.radians(degrees))
    assert (result.label, thing.label, result.confidence > 0.9) == ("card2", "card2", True)
    assert np.array(thing.corners) * VGA == pytest.approx(np.c_[turned.real + 300, turned.imag + 250], abs=5)
    assert thing.angle == pytest.approx(degrees % 180 - 90, abs=1.5)
    assert thing.area == pytest.approx(zoom**2 * np.prod(CARD) / np.prod(VGA), rel=0.05)


def test_several_things_and_several_of_one_are_each_an_object_largest_first(cards):
    frame = showing((0, (110, 130), 0.7, 0), (0, (290, 130), 0.75, 0), (3, (510, 240), 1, 10), (1, (200, 370), 0.8, 90))
    things = cards.search(frame).objects
    assert [thing.label for thing in things] == ["card3", "card1", "card0", "card0"]
    assert [round(thing.centre[0] * 64) for thing in things] == [51, 20, 29, 11]


def test_positions_are_of_the_uncropped_picture(cards):
    (thing,) = cards.search(showing((1, (480, 300), 0.8, 0)), crop=(0.5, 0.25, 1, 1)).objects
    assert thing.centre == pytest.approx((480 / 640, 300 / 480), abs=0.005)


def test_a_crop_applies_to_the_camera_and_leaves_covers_whole(tmp_path):
    def kept_sizes():
        return [Image.open(io.BytesIO(jpeg)).size for jpeg in Gallery.open(path).pictures().values()]

    path, right = tmp_path / "g.msgpack", (0.5, 0, 1, 1)
    Gallery.create(path, right, "keypoints").add(card(0), "cover", "0.jpg")
    showing((1, (480, 240), 1.2, 0), (2, (160, 240), 1.2, 0)).save(tmp_path / "a.mjpeg", "JPEG")
    assert run("edge-query", "add", path, "--source", tmp_path / "a.mjpeg", "--label", "seen").returncode == 0
    assert kept_sizes() == [CARD, (256, 384)]
    assert [Gallery.open(path).search(showing((0, (x, 240), 1, 0))).label for x in (160, 480)] == [None, "cover"]
    before = dict(Gallery.open(path).pictures())
    set_crop(str(path), Crop(0, 0, 0.4, 1))
    Gallery.open(path).add(card(3), "later", "0.jpg")
    build(path, path)
    gallery = Gallery.open(path)
    assert before.items() < gallery.pictures().items() and gallery.crop == (0, 0, 0.4, 1)
    assert [gallery.search(showing((seed, (128, 240), 1, 0))).label for seed in range(3)] == ["cover", "seen", None]


def test_a_dim_frame_is_named(cards):
    noise = np.random.default_rng(0).normal(15, 1.5, (*VGA[::-1], 3))
    assert cards.search((np.asarray(showing((3, (320, 240), 1.2, 45))) / 12 + noise).astype(np.uint8)).label == "card3"


def test_what_was_not_taught_is_unknown_and_still_has_matches(cards):
    result = cards.search(showing((9, (320, 240), 1.2, 0)), k=3)
    assert (result.known, result.objects, len(result.matches)) == (False, (), 3)
    assert result.confidence < 0.1


def test_the_shelf_is_unknown_once_the_taught_box_has_gone(tmp_path):
    shelf = card(50, VGA)
    with_box = showing((0, (320, 240), 0.8, 0), ground=shelf)
    gallery = taught(tmp_path / "g.msgpack", {"box": with_box})
    assert gallery.search(with_box.rotate(3)).label == "box"
    assert not gallery.search(shelf).known and not gallery.search(shelf.rotate(3)).known


def test_an_untaught_card_is_not_named_by_the_frame_that_its_deck_shares(tmp_path):
    deck = [card(70) for _ in range(24)]
    for seed, one in enumerate(deck):
        one.paste(card(seed, (160, 150)), (20, 20))
    gallery = taught(tmp_path / "g.msgpack", {f"card{seed}": deck[seed] for seed in range(4)})

    def label(seed):
        frame = Image.new("RGB", VGA, "tan")
        frame.paste(deck[seed], (220, 100))
        return gallery.search(frame.rotate(15 * seed, Image.Resampling.BICUBIC)).label

    assert list(map(label, range(24))) == ["card0", "card1", "card2", "card3", *[None] * 20]


def printing(footer):
    one = card(5, (300, 420))
    draw = ImageDraw.Draw(one)
    draw.rectangle((0, 385, 300, 420), "black")
    draw.text((10, 392), footer, "white", ImageFont.load_default(18))
    return one


def held_up(one, degrees, top=50):
    frame = Image.new("RGB", VGA, "tan")
    frame.paste(one.resize((270, 378)), (180, top))
    return frame.rotate(degrees, Image.Resampling.BICUBIC)


@pytest.mark.parametrize("footers", [("ALP 012/250", "BET 188/301", "GAM 047/199"), ("", "1st EDITION")])
def test_printings_that_differ_only_in_a_line_are_told_apart(tmp_path, footers):
    gallery = taught(tmp_path / "g.msgpack", {f"p{n}": printing(footer) for n, footer in enumerate(footers)})
    for n, footer in enumerate(footers):
        assert [gallery.search(held_up(printing(footer), degrees)).label for degrees in (-8, 172)] == [f"p{n}"] * 2
        assert gallery.search(held_up(printing(footer), 5), min_confidence=0).label == f"p{n}"
    assert not gallery.search(held_up(printing("OMG 563/874"), 5)).known
    out_of_view, under_a_thumb = held_up(printing(footers[1]), 0, top=140), printing(footers[1])
    under_a_thumb.paste("wheat", (0, 370, 160, 420))
    assert not gallery.search(out_of_view).known and not gallery.search(held_up(under_a_thumb, 0)).known


def test_one_picture_under_two_labels_is_found_but_not_named(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", {"a": card(0), "b": card(0).point(lambda value: value - 1)})
    (thing,) = gallery.search(showing((0, (320, 240), 1, 20))).objects
    assert not thing.known


@pytest.mark.parametrize(
    "picture",
    [
        np.full((480, 640), 90, np.uint8),
        np.random.default_rng(0).normal(128, 4, (480, 640)).astype(np.uint8),
        pattern("stripes", 16),
        pattern("chequers", 12),
        pattern("chequers", 40),
        np.zeros((1, 1), np.uint8),
        np.zeros((3, 4000), np.uint8),
    ],
)
def test_a_plain_or_repeating_picture_is_refused_at_teaching_and_matches_nothing(cards, picture):
    with pytest.raises(EdgeError, match=r"too little texture.*signature"):
        cards.add(picture, "plain")
    assert len(Gallery.open(cards.path)) == 4
    assert not cards.search(picture).known


@pytest.mark.skipif(int(Image.__version__.split(".")[0]) < 11, reason="an older Pillow may have no scalable font")
def test_a_page_of_text_matches_no_other_page(tmp_path):
    gallery = taught(tmp_path / "g.msgpack", {f"page{size}": page(size, size) for size in (24, 40)})
    assert gallery.search(page(24, 24).rotate(10)).label == "page24"
    assert not any(gallery.search(page(seed, size)).known for seed in range(2) for size in (16, 24, 40))


def test_a_frame_tiled_with_one_card_takes_a_bounded_number_of_verifications(cards, monkeypatch):
    calls, verified = [], keypoints_index.verified
    monkeypatch.setattr(keypoints_index, "verified", lambda *arguments: calls.append(1) or verified(*arguments))
    monkeypatch.setattr(keypoints_index, "MOST_ROUNDS", 3)
    things = cards.search(showing(*((0, (80 + n % 4 * 160, 120 + n // 4 * 240), 0.75, 0) for n in range(8)))).objects
    assert len(things) == 3 and len(calls) <= 3 * keypoints_index.SHORTLIST


def test_a_count_of_points_past_an_entrys_row_is_refused(cards):
    with pytest.raises(ImpossibleData, match="counts"):
        general_keypoints().index({**cards.tables.data.columns, "counts": np.full(4, 255, np.uint8)})


def test_a_gallery_with_no_entries_answers_unknown(tmp_path):
    result = Gallery.create(tmp_path / "g.msgpack", method="keypoints").search(card(0))
    assert (result.known, result.matches) == (False, [])


def test_watch_tracks_and_counts_a_card_that_crosses_a_line(cards):
    frames = [showing((1, (x, 240), 0.8, 15)) for x in range(120, 540, 30)] + [showing()] * 3
    *_, middle, _, _, last = seen = list(edge.watch(cards, map(np.asarray, frames), line=(0.5, 0, 0.5, 1)))
    assert last.counts == {"card1": 1}
    assert len({thing.track for frame in seen for thing in frame.result.objects} - {None}) == 1
    assert middle.as_json()["objects"][0]["corners"]


@pytest.mark.slow
def test_the_commands_teach_search_remove_and_refuse_what_the_method_cannot_do(tmp_path):
    gallery, picture, query = tmp_path / "g.msgpack", tmp_path / "card.png", tmp_path / "query.png"
    card(0).save(picture)
    showing((0, (300, 200), 1, 70)).save(query)
    assert run("edge-query", "add", gallery, "--method", "keypoints", "--label", "ace", picture).returncode == 0
    answer = json.loads(run("edge-query", "search", gallery, query, "--json").stdout)
    assert len(answer["objects"][0]["corners"]) == 4 and answer["label"] == "ace"
    assert_refused(run("edge-query", "add", gallery, "--method", "signature", query), "keypoints", "build", status=2)
    assert_refused(run("edge-query", "add", gallery, "--background", query), "no empty scene", status=2)
    assert_refused(run("edge-export", "convert", gallery, tmp_path / "g.onnx"), "keypoints", "msgpack", status=2)
    opened = Gallery.open(gallery)
    assert opened.remove(label="ace") and not opened.search(query).known


def test_a_code_that_does_not_come_from_encode_is_refused(tmp_path):
    gallery = taught(tmp_path / "cards.msgpack", {"one": card(1)})
    code = gallery.encode(card(1))
    assert gallery.rank(code)[0].label == "one"
    too_many = np.concatenate([code, *[code[1 + code[0] :]] * 20])
    of_a_signature = Gallery.create(tmp_path / "plain.msgpack").encode(card(1))
    for other in of_a_signature, code[:-1], code[:0], code.astype(np.int32), too_many, None:
        with pytest.raises(EdgeError, match="does not come from"):
            gallery.rank(other)
