import numpy as np
import pytest
from PIL import Image

from benchmarks.alterations import trading_card
from edge import Gallery
from edge.cli import main
from edge.imaging.folders import OTHER, Photo
from edge.teaching.calibration import bursts_of
from edge.teaching.enrolment import enrol
from export.convert import convert
from tests.support import scene


def taught(path, pictures, empty=None):
    if empty is not None:
        enrol(str(path), [Photo("empty", empty)], pytest.fail, background=True)
    enrol(str(path), [Photo(*pair) for pair in pictures.items()], lambda repeated: None)
    return Gallery.open(path)


def noisy(picture, seed):
    pixels = np.asarray(picture)
    return (pixels + np.random.default_rng(seed).normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)


def test_near_copies_of_one_label_are_one_burst():
    signatures = np.zeros((5, 1, 64), np.int8)
    signatures[:, 0, 0] = 0, 100, 10, 95, 0
    assert bursts_of(signatures, np.array([0, 0, 0, 0, 1]), 3000).tolist() == [0, 1, 0, 1, 4]


def test_teaching_each_picture_as_a_burst_makes_a_label_no_stricter(tmp_path):
    once, bursts = (
        taught(
            tmp_path / f"{count}.msgpack",
            {f"a/{seed}-{n}": noisy(scene(seed), n) for seed in range(6) for n in range(count)},
        )
        for count in (1, 5)
    )
    assert bursts.tables.method.even_ratio == pytest.approx(once.tables.method.even_ratio, rel=0.15)


def test_a_label_allows_as_much_as_its_own_pictures_vary(tmp_path):
    varied = taught(tmp_path / "varied.msgpack", {f"a/{seed}": scene(seed) for seed in range(8)})
    alike = taught(tmp_path / "alike.msgpack", {f"a/{view}": scene(0, view) for view in range(8)})
    known = [np.mean([one.search(scene(seed)).known for seed in range(20, 40)]) for one in (varied, alike)]
    assert known[0] >= 0.5 and known[1] == 0 and alike.search(scene(0, 9)).known


@pytest.mark.parametrize("shots", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_untaught_cards_of_a_deck_do_not_pass_for_the_taught_ones(tmp_path, shots):
    def shot(number, seed):
        table = Image.new("RGB", (480, 360), (40, 70, 50))
        if number is not None:
            card = Image.fromarray(trading_card(np.asarray(scene(number)), number)).convert("RGBA").resize((150, 210))
            card = card.rotate(np.random.default_rng([number, seed]).uniform(0, 360), Image.Resampling.BICUBIC, True)
            table.paste(card, (240 - card.width // 2, 180 - card.height // 2), card)
        return noisy(table, seed)

    cards = {f"{number}/{seed}": shot(number, seed) for number in range(4) for seed in range(shots)}
    gallery = taught(tmp_path / "g.msgpack", cards, shot(None, 0))
    assert [gallery.search(shot(number, 9)).label for number in range(4)] == list("0123")
    assert not any(gallery.search(shot(number, 9)).known for number in range(4, 24))


def test_broken_cookies_are_not_sure_to_be_good_ones(data, tmp_path):
    cookies = data / "inspection/cookies"
    gallery = taught(tmp_path / "g.msgpack", {f"good/{one.name}": one for one in sorted(cookies.glob("good/*"))[:20]})
    good, bad = ([gallery.search(one) for one in (cookies / "queries" / part).iterdir()] for part in ("good", "bad"))
    assert np.mean([one.known for one in good]) >= 0.75 and np.mean([one.confidence >= 0.9 for one in bad]) <= 0.25


@pytest.mark.parametrize("method", ["signature", "keypoints"])
def test_a_thing_that_is_taught_as_not_this_stays_unknown(tmp_path, method):
    def picture(marked):
        pixels = np.kron(np.random.default_rng(0).integers(0, 256, (30, 40, 3)), np.ones((8, 8, 1))).astype(np.uint8)
        pixels[40:120, 64:128] = np.asarray(scene(marked, 0, (64, 80)))
        return pixels

    gallery = Gallery.create(path := tmp_path / "g.msgpack", method=method)
    gallery.add(picture(0), "real")
    assert gallery.search(picture(1)).label == "real"
    Image.fromarray(picture(1)).save(fake := tmp_path / "fake.png")
    assert main(["add", str(path), "--other", str(fake)]) == 0
    galleries = [Gallery.open(path)]
    if method == "signature":
        convert(path, tmp_path / "g.onnx")
        galleries.append(Gallery.open(tmp_path / "g.onnx"))
    for gallery in galleries:
        answer = gallery.search(noisy(picture(1), 1), min_confidence=0)
        assert (answer.known, answer.label, answer.confidence, answer.matches[0].label) == (False, None, 0, OTHER)
        assert gallery.search(noisy(picture(0), 1)).label == "real"


def test_add_and_info_say_which_labels_are_confused(tmp_path, capsys):
    for view in range(20):
        for label, seed in (("nut", "washer")[view % 2], 0), ("bolt", 1):
            (tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
            scene(seed, view).save(tmp_path / "photos" / label / f"{view}.png")
    advice = "nut and washer are confused; show more of both."
    main(["add", path := str(tmp_path / "g.msgpack"), str(tmp_path / "photos")])
    assert capsys.readouterr().err.splitlines() == [advice]
    main(["info", path])
    assert advice in (said := capsys.readouterr().out) and "bolt 20 of 20" in said and "taken for" in said
    gallery = Gallery.open(path)
    assert gallery.add(scene(1, 30), "bolt").warnings == []
    gallery.relabel(label="washer", to="nut")
    assert gallery.info()["advice"] == [] and gallery.info()["left_out"]["nut"]["right"] == 20


def test_a_graph_answers_as_the_gallery_that_learned_shape(tmp_path):
    gallery = taught(
        tmp_path / "g.msgpack",
        {f"{seed % 3}/{seed}{view}": scene(seed, view) for seed in range(6) for view in range(2)},
    )
    assert gallery.tables.method.extra and gallery.tables.method.rival_ratio != 192
    convert(gallery.path, tmp_path / "g.onnx")
    graph, random = Gallery.open(tmp_path / "g.onnx"), np.random.default_rng(0)
    harsh = [
        np.kron(random.integers(0, 2, (side, side)) * 255, np.ones((128 // side,) * 2)).astype(np.uint8)
        for side in (8, 16, 128)
    ]
    for query in *(scene(seed, 5) for seed in range(9)), scene(1).convert("L"), Image.new("RGB", (9, 9)), *harsh:
        assert graph.search(query) == gallery.search(query)
