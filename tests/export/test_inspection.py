import numpy as np
import pytest

from edge import Gallery
from edge.errors import GalleryError, UsageError
from export.build import build
from export.evaluation.inspection import auroc
from tests.edge.footage import lines
from tests.edge.parts import on_belt, part, saved, scene
from tests.support import run


@pytest.fixture(scope="module")
def mvtec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mvtec") / "bracket"
    saved(folder / "train/good", [part(seed) for seed in range(10)])
    saved(folder / "test/good", [part(3), part(4), part(5), part(30, flaw=90)])
    saved(folder / "test/spot", [part(seed, flaw=50) for seed in (20, 21)])
    saved(folder / "test/<b>unseen", [part(6)])
    saved(folder / "ground_truth/spot", [scene(0)])
    return folder


def test_a_folder_in_mvtecs_layout_is_built_and_scored_with_its_mistakes_as_pictures(mvtec, tmp_path):
    gallery, page = tmp_path / "bracket.msgpack", tmp_path / "page.html"
    assert run("edge-export", "build", mvtec, "-o", gallery, "--method", "inspect").returncode == 0
    assert Gallery.open(gallery).labels == {"good": 10, "defect": 0}
    (found,) = lines(run("edge-export", "eval", gallery, mvtec, "--json", "--report", page))
    assert (found["good"], found["bad"], found["rejected"], found["caught"]) == (4, 3, 1 / 4, 2 / 3)
    assert found["caught_by_kind"] == {"<b>unseen": 0, "spot": 1}
    assert found["mistakes"] == ["<b>unseen/00.png", "good/03.png"]
    assert page.read_text().count("<img") == 4
    assert "<b>unseen" not in page.read_text()


def test_auroc_counts_a_tie_as_half():
    assert auroc(np.array([1, 2]), np.array([2, np.inf])) == 7 / 8


def test_building_again_loses_nothing_that_was_taught_or_removed(mvtec, tmp_path):
    path = tmp_path / "bracket.msgpack"
    build(mvtec, path, "inspect")
    build(mvtec, path, "inspect")
    gallery = Gallery.open(path)
    gallery.add(part(40), name="later")
    gallery.remove("good/00.png")
    gallery.relabel("good/01.png", to="defect")
    gallery.set_strictness(1.2)
    with pytest.raises(GalleryError, match="would lose"):
        build(mvtec, path, "inspect")
    build([path, mvtec], path)
    assert list(Gallery.open(path).names) == list(gallery.names)
    assert Gallery.open(path).search(part(50)) == gallery.search(part(50))


def test_a_belt_is_built_from_its_empty_scene(tmp_path):
    empty, *_ = saved(tmp_path / "belt", [scene(0), *map(on_belt, range(6))])
    build(tmp_path / "belt", tmp_path / "belt.msgpack", "inspect", backgrounds=empty)
    (thing,) = Gallery.open(tmp_path / "belt.msgpack").search(on_belt(9, flaw=120)).objects
    assert thing.label == "defect"


def test_another_kind_of_gallery_is_not_written_over_and_no_graph_is_made(mvtec, tmp_path):
    Gallery.create(tmp_path / "other.msgpack").add(part(0), "bracket")
    with pytest.raises(GalleryError, match="not for the inspection job"):
        build(mvtec, tmp_path / "other.msgpack", "inspect")
    with pytest.raises(UsageError, match="msgpack"):
        build(mvtec, tmp_path / "bracket.onnx", "inspect")
