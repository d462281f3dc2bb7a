import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from edge import Crop, Gallery
from edge.store.schema import write_gallery
from export.build import build
from export.cli import main
from export.convert import convert
from tests.support import rig_shot, run, save_scenes


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    """Six things of three views each in a gallery, and as queries two more views of those and of two strangers."""
    folder = tmp_path_factory.mktemp("shelf")
    build([save_scenes(folder / "photos", range(6), range(3))], folder / "shelf.msgpack", "color")
    save_scenes(folder / "queries", range(8), (3, 4))
    return folder


@pytest.fixture
def evaluate(shelf, capsys):
    def run(queries, *options, gallery=shelf / "shelf.msgpack", status=0):
        assert main(["eval", str(gallery), str(shelf / queries), "--json", *map(str, options)]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out or "null"), printed.err

    return run


def test_the_figures_are_those_of_search_as_scikit_learn_scores_it(shelf, evaluate, tmp_path):
    gallery, random = Gallery.open(shelf / "shelf.msgpack"), np.random.default_rng(0)
    rows, precisions, firsts = ["query,match"], [], []
    for path in sorted((shelf / "queries").glob("*/*")):
        matches = gallery.search(path, 18).matches
        relevant = random.permutation(18) < 5  # at random, so that mAP is far from 1
        rows += [f"{path.parent.name}/{path.name},{matches[n].name}" for n in np.flatnonzero(relevant)]
        precisions.append(average_precision_score(relevant, -np.arange(18)))
        firsts.append(relevant[0])
    (tmp_path / "truth.csv").write_text("\n".join(rows))
    figures, _ = evaluate("queries", "--truth", tmp_path / "truth.csv")
    assert figures["map"] == pytest.approx(np.mean(precisions))
    assert figures["top1"] == pytest.approx(np.mean(firsts))
    assert figures["precision_at_20"] == pytest.approx(5 / 18)


def test_the_threshold_trades_misses_for_false_accepts(evaluate):
    strict, lax = (evaluate("queries", "--threshold", threshold)[0] for threshold in (0, 2**31 - 1))
    assert (strict["queries"], strict["strangers"], strict["top1"]) == (16, 4, 1)
    assert (strict["misses"], strict["false_accepts"], strict["named_rightly"]) == (1, 0, 0)
    assert (lax["misses"], lax["false_accepts"], lax["named_rightly"]) == (0, 1, 1)


def test_leave_one_out_takes_a_query_out_of_its_ranking_and_its_verdict(evaluate):
    with_own, warning = evaluate("photos", "--threshold", 0)
    without, _ = evaluate("photos", "--threshold", 0, "--leave-one-out")
    assert "holds 18 of the queries" in warning
    assert (with_own["misses"], with_own["precision_at_20"]) == (0, pytest.approx(3 / 18))
    assert (without["misses"], without["precision_at_20"]) == (1, pytest.approx(2 / 17))


def test_leave_one_out_is_refused_for_other_photos_even_of_the_same_names(shelf, evaluate, tmp_path):
    shutil.copytree(shelf / "photos/thing0", tmp_path / "thing1")
    assert "no query is in the gallery" in evaluate(tmp_path, "--leave-one-out", status=1)[1]


def test_the_stored_crop_applies_once(shelf, evaluate, tmp_path):
    build([shelf / "photos"], tmp_path / "cropped.msgpack", "color", crop=Crop(0.5, 0, 1, 0.5))
    assert evaluate("photos", "--threshold", 0, gallery=tmp_path / "cropped.msgpack")[0]["misses"] == 0


def test_queries_with_no_labels_and_no_truth_are_explained(evaluate):
    figures, message = evaluate("queries/thing0", status=1)
    assert figures is None
    assert "no labels" in message and "--truth" in message


def test_a_gallery_with_no_labels_and_no_truth_is_explained(shelf, evaluate, tmp_path):
    build([shelf / "photos/thing0"], tmp_path / "flat.msgpack", "color")
    assert "gallery has no labels" in evaluate("queries", gallery=tmp_path / "flat.msgpack", status=1)[1]


@pytest.mark.parametrize("source, warned", [("photos", False), ("labels", True)])
def test_leave_one_out_warns_of_a_model_that_learned_the_answers(shelf, evaluate, tmp_path, source, warned):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    for name in "thing0/0.jpg", "thing0/1.jpg":
        gallery.add(shelf / "photos" / name, "thing0")
    write_gallery(
        replace(gallery.tables.data, method=replace(gallery.tables.method, learned_from=source)), gallery.path
    )
    assert ("flatter" in evaluate("photos", "--leave-one-out", gallery=gallery.path)[1]) == warned


def test_queries_that_are_all_strangers_have_false_accepts_but_no_map(shelf, evaluate, tmp_path):
    shutil.copytree(shelf / "queries/thing7", tmp_path / "thing7")
    figures, warning = evaluate(tmp_path, "--threshold", 0, "--report", tmp_path / "page.html")
    assert (figures["map"], figures["false_accepts"]) == (None, 0)
    assert "all count as strangers" in warning
    assert "all count as strangers" in (tmp_path / "page.html").read_text()


def test_an_unreadable_query_is_named_and_the_rest_are_scored(shelf, evaluate, tmp_path):
    shutil.copytree(shelf / "queries/thing0", tmp_path / "thing0")
    (tmp_path / "thing0/0.jpg").write_text("not a photo")
    figures, message = evaluate(tmp_path, status=1)
    assert (figures["queries"], figures["top1"]) == (2, 1)
    assert "0.jpg" in message


def test_a_report_cannot_take_the_place_of_a_gallery(shelf, evaluate):
    assert "must end in .html" in evaluate("queries", "--report", shelf / "shelf.msgpack", status=2)[1]


def test_an_onnx_gallery_scores_as_its_msgpack_twin_does(shelf, evaluate, tmp_path):
    convert(shelf / "shelf.msgpack", tmp_path / "shelf.onnx")
    for words in (["queries", "--report", tmp_path / "page.html"], ["photos", "--leave-one-out"]):
        assert evaluate(*words, gallery=tmp_path / "shelf.onnx") == evaluate(*words)


@pytest.mark.parametrize("crop", [None, (0.05, 0, 1, 1)])
def test_a_gallery_with_an_empty_scene_is_scored_on_its_cut_out_objects(tmp_path, crop):
    Image.fromarray(rig_shot(None, 0)).save(tmp_path / "empty.png")
    for folder, shot, angle in (("photos", 0, 0), ("queries", 1, 120)):
        for seed in range(3):
            (tmp_path / folder / f"part{seed}").mkdir(parents=True)
            Image.fromarray(rig_shot(seed, shot, angle)).save(tmp_path / folder / f"part{seed}/{shot}.png")
    path = tmp_path / "rig.msgpack"
    build(tmp_path / "photos", path, "region", crop=crop, backgrounds=tmp_path / "empty.png")
    result = run("edge-export", "eval", path, tmp_path / "queries", "--json", "--report", tmp_path / "page.html")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["named_rightly"] == 1


def test_each_query_is_encoded_once(shelf, evaluate, monkeypatch):
    method, encoded = type(Gallery.open(shelf / "shelf.msgpack").tables.method), []
    encode = method.encode
    monkeypatch.setattr(method, "encode", lambda *given: encoded.append(1) or encode(*given))
    assert evaluate("queries")[0]["queries"] == len(encoded) == 16
