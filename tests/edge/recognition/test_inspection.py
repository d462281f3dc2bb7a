import contextlib

import numpy as np
import pytest
from PIL import Image, ImageFilter

import edge
from edge import Gallery
from edge.errors import PictureError, UsageError, stop
from edge.imaging.drawing import annotated
from edge.imaging.folders import Photo
from edge.imaging.frame import Frame
from edge.objects import boxes
from edge.sources.capture import Capture
from edge.teaching.enrolment import enrol
from edge.tracking.line import Line
from edge.watch.watcher import Settings, Watcher
from tests.edge.footage import yuv420
from tests.edge.parts import FLAW, SIZE, inspector, on_belt, part, scene
from tests.support import same_on_every_backend


@pytest.fixture(scope="module")
def fixture():
    return inspector(map(part, range(20)))


@pytest.fixture(scope="module")
def belt():
    return inspector(map(on_belt, range(20)), scene(0))


def flaw_at(x=0.5, y=0.5, length=170, angle=0):
    offset = complex(*FLAW) * length * np.exp(-1j * np.radians(angle))
    return x + offset.real / SIZE[0], y + offset.imag / SIZE[1]


def test_new_good_parts_pass(fixture):
    results = [fixture.search(part(seed)) for seed in range(100, 120)]
    assert sum(result.label == "good" and result.anomaly <= 1 and not result.defects for result in results) >= 18


@pytest.mark.parametrize("pose", [{}, {"x": 0.58, "y": 0.44}, {"x": 0.46, "angle": 8}])
def test_a_part_passes_wherever_it_lies_and_its_flaw_is_boxed_where_it_is(fixture, pose):
    assert sum(fixture.search(part(seed, **pose)).label == "good" for seed in range(100, 105)) >= 4
    answer = same_on_every_backend(lambda: fixture.search(part(100, flaw=60, **pose)).as_json())
    assert (answer["known"], answer["label"]) == (True, "defect")
    assert answer["anomaly"] > 1
    assert boxes.middle(answer["defects"][0]) == pytest.approx(flaw_at(**pose), abs=0.04)


def test_the_worst_defect_comes_first(fixture):
    picture = part(100, flaw=12)
    picture[25:35, 25:35] = 255
    first, second = fixture.search(picture).defects
    assert boxes.holds(first, (30 / SIZE[0], 30 / SIZE[1]))
    assert boxes.holds(second, flaw_at())


@pytest.mark.parametrize(
    "picture",
    [
        scene(1),
        part(1) // 12,
        np.full((*SIZE[::-1], 3), 255, np.uint8),
        part(1, colour=(90, 140, 220)),
        part(1, angle=180),
        part(1, length=140),
    ],
    ids=["missing", "covered", "dazzled", "another colour", "upside down", "smaller"],
)
def test_what_is_not_the_part_is_never_good(fixture, picture):
    assert fixture.search(picture).label == "defect"


def test_a_plain_surface_is_not_aligned_and_a_cover_of_its_own_grey_does_not_pass():
    def surface(seed):
        grain = Image.fromarray(np.random.default_rng(seed).normal(128, 6 + seed % 7, (128, 128)).astype(np.uint8))
        return np.asarray(grain.filter(ImageFilter.GaussianBlur(0.7)))

    gallery = inspector(map(surface, range(14)))
    assert gallery.info()["alignment"] == "none"
    assert gallery.search(surface(30)).label == "good"
    covered = gallery.search(np.full((128, 128), 128, np.uint8))
    assert (covered.label, covered.defects) == ("defect", [(0, 0, 1, 1)])


@pytest.mark.parametrize(("rim", "alignment"), [(0, "none"), (90, "upright")])
def test_a_brushed_surface_passes_when_it_is_turned_a_little_and_shifted(rim, alignment):
    def brushed(seed, angle=0, shift=0):
        random = np.random.default_rng(seed)
        levels = random.normal(140, 12, 200) + random.normal(0, 3, (200, 200))
        levels[:, :42] -= rim
        image = Image.fromarray(levels.astype(np.uint8)).rotate(angle, Image.Resampling.BICUBIC, translate=(shift, 0))
        return np.asarray(image.crop((36, 36, 164, 164)))

    gallery = inspector(map(brushed, range(20)))
    assert gallery.info()["alignment"] == alignment
    assert sum(gallery.search(brushed(seed, 5 * (-1) ** seed, 3)).label == "good" for seed in range(50, 70)) >= 16
    assert gallery.search(brushed(50, 90)).label == "defect"


def test_parts_that_were_taught_at_any_angle_pass_at_any_angle():
    gallery = inspector(part(seed, angle=47 * seed, length=140) for seed in range(16))
    assert gallery.info()["alignment"] == "any angle"
    assert [gallery.search(part(99, angle=200, length=140, flaw=flaw)).label for flaw in (0, 60)] == ["good", "defect"]


def test_a_round_part_is_turned_by_its_markings_though_its_outline_fits_at_any_angle():
    def washer(seed, flaw=0):
        pixels = part(seed, angle=47 * seed, length=110, flaw=flaw)
        y, x = np.indices(SIZE[::-1])
        pixels[np.hypot(x - SIZE[0] / 2, y - SIZE[1] / 2) > 85] = 220
        return pixels

    gallery = inspector(map(washer, range(16)))
    assert gallery.info()["alignment"] == "any angle"
    assert [gallery.search(washer(99, flaw)).label for flaw in (0, 60)] == ["good", "defect"]


def test_a_cameras_planes_pass_in_a_gallery_that_was_taught_from_rgb(fixture):
    planes = (np.frombuffer(yuv420(Image.fromarray(part(seed))), np.uint8) for seed in range(100, 110))
    assert sum(fixture.search(Frame.from_yuv420(buffer, *SIZE)).label == "good" for buffer in planes) >= 8


def test_each_part_on_a_belt_is_judged_by_itself_at_any_angle(belt):
    small = {"length": 80}
    good, bad = {"x": 0.2, "y": 0.3, "angle": 130}, {"x": 0.55, "y": 0.68, "angle": 290}
    picture = scene(
        50, good | small, bad | small | {"flaw": 90}, {"x": 0.97, "y": 0.3} | small, {"x": 0.6, "y": 0.15, "length": 16}
    )
    answer = same_on_every_backend(lambda: belt.search(picture).as_json())
    left, middle, crumb, cut = sorted(answer["objects"], key=lambda thing: thing["centre"])
    assert [thing["label"] for thing in (left, middle, crumb, cut)] == ["good", "defect", None, None]
    assert boxes.middle(middle["defects"][0]) == pytest.approx(flaw_at(**bad, **small), abs=0.03)
    assert (answer["label"], answer["anomaly"]) == ("defect", middle["anomaly"])


def test_a_belt_with_no_whole_part_is_never_good(belt):
    empty, covered = belt.search(scene(7)), belt.search(np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8))
    assert (empty.empty, empty.known, empty.anomaly) == (True, False, None)
    assert covered.label != "good"
    assert belt.search(on_belt(7, colour=(200, 60, 60))).label == "defect"


def test_a_part_crosses_once_as_a_defect_though_its_flaw_shows_only_briefly(belt):
    watcher, events = Watcher(belt, Settings(line=Line(0.6, 0, 0.6, 1))), []
    frames = [
        on_belt(step + 100, x=step / 40, angle=angle, flaw=90 * (step in flawed))
        for angle, flawed in ((30, ()), (250, range(12, 15)))
        for step in range(-6, 52)
    ]
    for number, frame in enumerate(frames):
        events += watcher.see(Capture(number, number / 25, frame), 1 / 25).events
    assert [event.label for event in events if event.kind == "cross"] == ["good", "defect"]


def test_the_heat_map_is_drawn_on_the_flaw_alone(fixture):
    picture = Image.fromarray(part(100, flaw=40))
    changed = np.asarray(annotated(picture, whole=fixture.search(picture))).astype(int) - np.asarray(picture)
    x, y = (np.array(flaw_at()) * SIZE).astype(int)
    assert changed[y, x, 0] > 0 > changed[y, x, 1]
    assert abs(changed[:, : SIZE[0] // 3]).mean() < 1


@pytest.mark.parametrize("option", [{"crop": (0, 0, 0.5, 1)}, {"threshold": 5}, {"min_confidence": 0.9}])
def test_an_option_that_would_have_no_meaning_is_refused(fixture, option):
    with pytest.raises(UsageError):
        fixture.search(part(0), **option)


@pytest.mark.slow
def test_on_a_real_belt_a_plug_that_was_never_taught_crosses_as_good_and_a_cone_as_a_defect(data, ffmpeg, tmp_path):
    """The third plug comes whole into view after the last lesson, and in a dimmer light."""
    video = data / "rigs/plugs/video.mp4"
    gallery = Gallery.create(tmp_path / "plugs.msgpack", method="inspect")
    for seen in edge.watch(gallery.path, video, every_frame=True):
        if seen.frame == 10 or (210 <= seen.frame < 470 and seen.frame % 13 == 0):
            gallery.add(seen.picture, name=str(seen.frame), background=seen.frame == 10)
    watched = edge.watch(gallery.path, video, every_frame=True, line=(0.5, 0, 0.5, 1))
    crossed = [event.label for seen in watched for event in seen.events if event.kind == "cross"]
    assert crossed == ["good", "good", "good", "defect"]


def test_a_real_grey_surface_does_not_pass_as_another(data):
    def pictures(folder):
        return sorted((data / "inspection" / folder).iterdir())

    tiles = inspector(pictures("tiles/good")[:20])
    assert {tiles.search(picture).label for picture in pictures("commutator/queries/good")} == {"defect"}


@pytest.mark.slow
def test_no_real_washer_passes_as_one_with_another_hole_and_nor_does_a_coin_or_a_nut(data, tmp_path):
    photos = sorted(data.glob("counting/tray/*/*.jpg"))
    gallery = Gallery.create(tmp_path / "washers.msgpack", method="inspect")
    gallery.add(np.median([np.asarray(Image.open(one)) for one in photos], 0).astype(np.uint8), background=True)
    apart = [(one, np.loadtxt(one.with_suffix(".txt"))) for one in photos if "touching" not in one.parent.name]
    washers = [(one, (x, y)) for one, marks in apart for kind, x, y, *_ in marks.tolist() if kind == 2]
    for number, (photo, at) in enumerate(washers[::-1]):
        with contextlib.suppress(PictureError):  # it touches another part, or is cut out only in part
            gallery.add(photo, name=str(number), at=at)
    passed = [
        marks[np.hypot(*(marks[:, 1:3] - thing.centre).T).argmin(), 0]
        for photo, marks in apart
        for thing in gallery.search(photo).objects
        if thing.label == "good"
    ]
    assert len(passed) >= 15 and set(passed) == {2}


@pytest.mark.slow
def test_real_plates_that_tumble_on_to_any_face_keep_other_kinds_out(data, tmp_path):
    def photos(pattern):
        return [Photo(path.name, path) for path in sorted(data.glob(f"lego/{pattern}/*.jpg"))]

    path, plates = str(tmp_path / "plates.msgpack"), photos("gallery/plate")
    enrol(path, photos("empty"), stop, method="inspect", background=True)
    names = enrol(path, plates, lambda refused: None)[1].names  # some touch the edge
    gallery, taught = Gallery.open(path), [one for one in plates if f"good/{one.name}" in names]
    assert len(taught) >= 5
    assert all("good" in {thing.label for thing in gallery.search(one.picture).objects} for one in taught)
    others = [gallery.search(one.picture).label for one in photos("*/clip") + photos("*/liftarm")]
    assert others.count("good") <= 0.03 * len(others)


def test_a_corner_that_looks_the_same_at_any_size_still_passes_in_a_dimmer_light():
    def corner(seed, light=1):
        picture = np.full((128, 128), 60.0)
        picture[64:, 64:] = 180
        return (light * picture + np.random.default_rng(seed).normal(0, 1, picture.shape)).astype(np.uint8)

    gallery = inspector(map(corner, range(20)))
    assert gallery.info()["alignment"] != "none"
    assert gallery.search(corner(30, 0.8)).label == "good"
