import json
import shlex
import shutil

import pytest
from PIL import Image

from edge.errors import EdgeError
from export.cli import main
from export.evaluation.evaluate import find_queries
from export.evaluation.split import halve, separate
from export.trainers.photos import Photos, every_core
from tests.support import save_scenes, scene


@pytest.fixture
def photos_in():
    with every_core() as executor:
        yield lambda folder, on_error=pytest.fail: Photos(find_queries([folder], pytest.fail), executor, on_error)


def save_bursts(folder):
    """Two labels of four scenes, each saved three times over."""
    for seed in range(8):
        (folder / f"label{seed % 2}").mkdir(parents=True, exist_ok=True)
        for quality in (92, 94, 96):
            scene(seed).save(folder / f"label{seed % 2}" / f"{seed}-{quality}.jpg", quality=quality)
    return folder


def pairs(split):
    queries = zip(split.queries, split.relevant, strict=True)
    return {(query.name, split.gallery[position].name) for query, relevant in queries for position in relevant}


@pytest.mark.parametrize("seed", range(3))
def test_each_label_is_halved_and_a_burst_stays_on_one_side(tmp_path, photos_in, seed):
    split = halve(photos_in(save_bursts(tmp_path)), None, seed)
    stored, asked = ({photo.name.partition("-")[0] for photo in side} for side in (split.gallery, split.queries))
    assert (len(split.gallery), len(split.queries), len(stored), len(asked)) == (12, 12, 4, 4)
    assert not stored & asked
    assert pairs(split) == {(q.name, g.name) for q in split.queries for g in split.gallery if q.name[:6] == g.name[:6]}
    assert len(pairs(split)) == 2 * 6 * 6


def test_a_hand_held_burst_of_real_photos_stays_on_one_side(data, tmp_path, photos_in):
    for path in sorted(data.glob("wang/gallery/*/*"))[::25]:
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        with Image.open(path) as image:
            for shake in (0, 6, 12):
                shot = image.crop((shake, shake, image.width - 12 + shake, image.height - 12 + shake))
                shot.save(tmp_path / path.parent.name / f"{path.stem}-{shake}.jpg")
    split = halve(photos_in(tmp_path), None, 0)
    stored, asked = ({photo.name.partition("-")[0] for photo in side} for side in (split.gallery, split.queries))
    assert len(asked) >= 8 and not stored & asked


def test_a_label_of_one_burst_stays_in_the_gallery_and_an_unreadable_photo_in_neither(tmp_path, photos_in):
    save_scenes(save_bursts(tmp_path), [20], [0])
    (tmp_path / "label0/0.jpg").write_text("not a photo")
    errors = []
    split = halve(photos_in(tmp_path, errors.append), None, 0)
    assert (len(errors), len(split.gallery), split.gallery[-1].name) == (1, 13, "thing20/0.jpg")
    assert all(query[:6] == match[:6] for query, match in pairs(split))


def test_a_truth_file_splits_a_flat_folder_by_its_pairs(tmp_path, photos_in):
    for seed in range(5):
        scene(seed).save(tmp_path / f"{seed}.jpg")
    (tmp_path / "truth.csv").write_text("query,match\n0.jpg,1.jpg\n0.jpg,4.jpg\n3.jpg,2.jpg\n")
    split = halve(photos_in(tmp_path), tmp_path / "truth.csv", 0)
    assert pairs(split) == {("0.jpg", "1.jpg"), ("0.jpg", "4.jpg"), ("3.jpg", "2.jpg")}


def test_given_queries_that_are_in_the_gallery_are_not_scored(tmp_path, photos_in):
    gallery, queries = save_scenes(tmp_path / "g", range(2), [0]), save_scenes(tmp_path / "q", range(2), [1])
    shutil.copy(gallery / "thing0/0.jpg", queries / "thing0/renamed.jpg")
    split = separate(photos_in(gallery), photos_in(queries), None)
    assert pairs(split) == {("thing0/1.jpg", "thing0/0.jpg"), ("thing1/1.jpg", "thing1/0.jpg")}
    with pytest.raises(EdgeError, match="Every query is among the photos"):
        separate(photos_in(gallery), photos_in(gallery), None)


@pytest.mark.parametrize(("folder", "cause"), [("thing0", "no labels"), (".", "nothing to ask")])
def test_photos_that_cannot_be_scored_are_explained(tmp_path, capsys, folder, cause):
    assert main(["compare", str(save_scenes(tmp_path, range(2), [0]) / folder)]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_the_best_rows_build_line_gives_a_gallery_with_that_rows_figures(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_bursts(tmp_path / "my photos")
    for seed in range(8, 14):  # labels that no method can tell, so that the figures differ
        (tmp_path / f"asked/label{seed % 2}").mkdir(parents=True, exist_ok=True)
        scene(seed).save(tmp_path / f"asked/label{seed % 2}/{seed}.jpg")
    options = "--methods color region signature --baselines joint --crop 0,0,0.7,1 --seed 3 --report page.html --json"
    assert main(["compare", "my photos", "--queries", "asked", *options.split()]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert {row["method"]: row["bytes_per_image"] for row in rows if "leaves" not in row["method"]} == {
        "signature": 64,
        "signature --learn-labels": 64,
        "color": 384,
        "region": 164,
        "joint": 256,
    }
    merits = [round(row["named_rightly"] - row["wrong"], 6) for row in rows[:-1]]
    assert merits == sorted(merits, reverse=True) and rows[-1]["method"] == "joint"
    best = next(row for row in rows if row["build"])
    assert main(shlex.split(best["build"])[1:]) == 0
    capsys.readouterr()
    assert main(["eval", "gallery.msgpack", "asked", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["map"] == best["map"] < 1
    assert (tmp_path / "page.html").read_text().count("<summary>") == len(rows) == 6
