import numpy as np
import pytest

from edge import Gallery
from edge.errors import GalleryError, PictureError, UsageError, stop
from edge.imaging.folders import Photo
from edge.store.schema import write_gallery
from edge.teaching.cropping import set_crop
from edge.teaching.enrolment import enrol
from edge.teaching.inspection_fit import choose_limit
from tests.edge.footage import lines, watch
from tests.edge.parts import on_belt, part, saved, scene
from tests.support import assert_refused, run


@pytest.fixture
def gallery(tmp_path):
    path = str(tmp_path / "parts.msgpack")
    enrol(path, [Photo(f"{seed}.png", part(seed)) for seed in range(12)], stop, method="inspect")
    return Gallery.open(path)


def test_the_command_says_how_many_more_it_needs_and_passes_nothing_until_then(tmp_path):
    photos, path = saved(tmp_path / "photos", [*map(part, range(6)), part(9, flaw=80)]), tmp_path / "parts.msgpack"
    first = run("edge-query", "add", path, *photos[:3], "--method", "inspect")
    assert (first.returncode, first.stdout.split()[1]) == (0, "good/00.png")
    assert "needs 2 more good pictures" in first.stderr
    (early,) = lines(run("edge-query", "search", path, photos[0], "--json"))
    assert (early["known"], early["label"], "anomaly" in early) == (False, None, False)
    assert run("edge-query", "add", path, *photos[:6]).returncode == 0
    found = run("edge-query", "search", path, photos[0], photos[6], "--sheet", tmp_path / "sheet.png")
    assert [line.split()[1] for line in found.stdout.splitlines()] == ["good", "defect"]
    assert (tmp_path / "sheet.png").exists()
    shares = [run("edge-query", "add", path, "--strictness", factor).stderr for factor in (1, 2)]
    assert ["would reject 0%" in said for said in shares] == [True, False]
    assert "would reject" in shares[1]


@pytest.mark.parametrize(("folder", "options"), [("bad", ()), ("photos", ("--label", "scratch"))])
def test_a_picture_that_may_be_of_a_bad_part_is_not_learned_as_good(gallery, tmp_path, folder, options):
    (photo,) = saved(tmp_path / folder, [part(50, flaw=80)])
    assert_refused(run("edge-query", "add", gallery.path, photo, *options), "--label defect", status=2)
    assert len(Gallery.open(gallery.path)) == 12


def test_teaching_a_false_reject_corrects_it_and_leaves_the_rest_as_strict(gallery):
    elsewhere = part(70)
    elsewhere[150:156, 130:136] -= 25
    assert [gallery.search(picture).label for picture in (part(51, flaw=40), elsewhere)] == ["defect", "defect"]
    gallery.add(part(50, flaw=40))
    assert [gallery.search(picture).label for picture in (part(51, flaw=40), elsewhere)] == ["good", "defect"]


def test_a_watch_saves_a_reject_and_teaching_that_picture_passes_the_part(tmp_path):
    gallery = Gallery.create(tmp_path / "belt.msgpack", method="inspect")
    gallery.add(scene(0), background=True)
    enrol(gallery.path, [Photo(str(seed), on_belt(seed)) for seed in range(10)], stop)
    frames = [on_belt(step, x=0.3 + step / 50, angle=flaw, flaw=flaw) for flaw in (0, 40) for step in range(12)]
    saved(tmp_path / "frames", [*frames[:12], *[scene(1)] * 20, *frames[12:]])
    watch(gallery.path, "--source", tmp_path / "frames", "--save-unknown", tmp_path / "rejects")
    (reject,) = (tmp_path / "rejects").iterdir()
    gallery.add(reject, "good")
    assert [gallery.search(frame).label for frame in frames[12:]].count("good") >= 9


def test_a_bad_example_that_passes_lowers_the_limit_and_a_gross_one_leaves_it():
    left_out = np.exp(np.random.default_rng(0).normal(6.2, 0.2, 40))
    usual = choose_limit(left_out, np.array([]))
    assert 0.02 < np.mean(np.exp(np.random.default_rng(1).normal(6.2, 0.2, 1000)) > usual) < 0.15
    assert np.median(left_out) < choose_limit(left_out, np.array([usual - 10])) < usual - 10
    assert choose_limit(left_out, np.array([3000])) == choose_limit(left_out, np.array([300])) == usual


def test_a_defect_that_cannot_be_seen_is_named(gallery):
    assert "still passes" in gallery.add(part(3) | 1, "defect").warnings[0]


def test_a_picture_that_was_taught_wrongly_is_corrected_by_teaching_it_again(gallery):
    flawed = part(50, flaw=40)
    gallery.add(flawed, name="odd")
    assert gallery.search(flawed).label == "good"
    gallery.add(flawed, "defect", name="odd")
    assert (gallery.search(flawed).label, gallery.labels) == ("defect", {"good": 12, "defect": 1})


def test_removing_and_relabelling_learn_again_exactly(gallery):
    before = gallery.search(part(60))
    gallery.add(part(50, flaw=40), name="odd")
    assert gallery.search(part(60)) != before
    with pytest.raises(UsageError, match="good or defect"):
        gallery.relabel("good/odd", to="scratch")
    gallery.remove("good/odd")
    assert Gallery.open(gallery.path).search(part(60)) == before
    gallery.remove(label="good")
    assert not gallery.search(part(60)).known


def test_strictness_multiplies_the_anomaly_and_outlasts_teaching(gallery):
    before = gallery.search(part(60)).anomaly
    gallery.set_strictness(0.5)
    assert gallery.search(part(60)).anomaly == pytest.approx(before / 2, abs=0.01)
    gallery.add(part(61))
    assert gallery.info()["strictness"] == 0.5
    for wrong in 3, float("nan"), "1", True:
        with pytest.raises(UsageError):
            gallery.set_strictness(wrong)


def test_a_shared_gallery_answers_alike_holds_no_picture_and_says_why_it_cannot_learn(gallery, tmp_path):
    write_gallery(gallery.stored.data.without_pictures(), path := str(tmp_path / "shared.msgpack"))
    shared = Gallery.open(path)
    assert shared.search(part(60)) == gallery.search(part(60))
    assert b"edge-vq part" not in (tmp_path / "shared.msgpack").read_bytes()
    with pytest.raises(GalleryError, match="without its pictures"):
        shared.add(part(61))


def test_the_crop_and_the_empty_scene_come_before_the_parts(gallery):
    with pytest.raises(GalleryError, match="Remove the parts first"):
        gallery.add(scene(0), background=True)
    with pytest.raises(GalleryError, match="Remove the parts first"):
        set_crop(gallery.path, (0, 0, 0.9, 1))


def test_boxes_are_fractions_of_the_uncropped_picture(tmp_path):
    gallery = Gallery.create(tmp_path / "parts.msgpack", (0.5, 0.25, 1, 0.75), "inspect")
    for seed in range(5):
        gallery.add(part(seed))
    picture = part(9)
    picture[116:124, 236:244] = 0
    left, top, right, bottom = gallery.search(picture).defects[0]
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((0.75, 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (scene(5), "only the empty scene"),
        (on_belt(1, x=0.02), "edge"),
        (on_belt(1, x=0.5, length=130), "first parts' size"),
    ],
)
def test_a_view_of_a_belt_that_shows_no_whole_part_is_not_learned(tmp_path, picture, cause):
    gallery = Gallery.create(tmp_path / "belt.msgpack", method="inspect")
    gallery.add(scene(0), background=True)
    gallery.add(on_belt(0))
    with pytest.raises(PictureError, match=cause):
        gallery.add(picture)


def test_real_broken_cookies_fail_and_whole_ones_pass(data, tmp_path):
    folder, path = data / "inspection" / "cookies", str(tmp_path / "cookies.msgpack")
    enrol(path, [Photo(photo.name, photo) for photo in (folder / "good").iterdir()], stop, method="inspect")
    gallery = Gallery.open(path)
    good, bad = (
        [gallery.search(photo).label for photo in (folder / "queries" / kind).iterdir()] for kind in ("good", "bad")
    )
    assert good.count("defect") <= 2
    assert bad.count("defect") >= 20
    assert {gallery.search(photo).label for photo in (data / "inspection/paper/good").iterdir()} == {"defect"}


def test_a_clump_or_broken_parts_that_come_first_do_not_set_the_size_of_the_parts(tmp_path):
    gallery, refused = Gallery.create(tmp_path / "belt.msgpack", method="inspect"), []
    gallery.add(scene(0), background=True)
    pictures = scene(5), on_belt(1, x=0.5, length=130), *map(on_belt, range(5))
    broken = [Photo(f"defect/{seed}", on_belt(seed, length=40)) for seed in range(9)]
    done = enrol(gallery.path, [*broken, *(Photo(str(at), one) for at, one in enumerate(pictures))], refused.append)[1]
    assert done.names[9:] == [f"good/{at}" for at in range(2, 7)] and len(refused) == 2
