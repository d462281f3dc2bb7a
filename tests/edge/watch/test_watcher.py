"""Objects through the loop: a generated belt, as a program's own frames and as a recording."""

import dataclasses
import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import edge
from edge.errors import UsageError
from edge.sources.capture import Capture, Source
from edge.tracking.line import Line
from edge.watch.loop import Loop
from edge.watch.stillness import Stillness
from edge.watch.views import BestViews
from edge.watch.watcher import Settings, Watcher
from tests.edge.footage import blank, jpeg, lines, script, watch
from tests.support import assert_refused, scene

MIDDLE = (0.5, 0, 0.5, 1)
NUT, BOLT, STRANGER = 0, 1, 7


def belt(*parts, noise=None):
    """parts: each a seed, and its centre's place across and down."""
    image = Image.new("RGB", (320, 240), (215, 215, 210))
    for seed, x, y in parts:
        part = scene(seed, size=(56, 56)).point(lambda value: value * 2 // 3)
        image.paste(part, (round(320 * x) - 28, round(240 * y) - 28))
    if noise is not None:
        return (np.asarray(image) + noise.normal(0, 2, (240, 320, 1))).clip(0, 255).astype(np.uint8)
    return np.asarray(image)


def passing(*seeds):
    """In a row from the left, two or three in view at a time."""
    steps = np.arange(-0.15, 1 + 0.4 * len(seeds), 0.03)
    return [belt(*((seed, x - 0.4 * at, 0.5) for at, seed in enumerate(seeds))) for x in steps]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("belt")
    gallery = edge.Gallery.create(folder / "parts.msgpack")
    gallery.add(belt(), background=True)
    for label, seed in ("nut", NUT), ("bolt", BOLT):
        gallery.add(belt((seed, 0.5, 0.5)), label)
    (folder / "belt.mjpeg").write_bytes(b"".join(jpeg(Image.fromarray(f)) for f in passing(NUT, STRANGER, BOLT)))
    return folder


@pytest.fixture
def parts(taught, tmp_path):
    return shutil.copy(taught / "parts.msgpack", tmp_path)


def test_a_programs_own_frames_are_tracked_and_counted(parts):
    seen = list(edge.watch(parts, iter(passing(NUT, STRANGER, BOLT, NUT)), line=MIDDLE))
    events = [event for each in seen for event in each.events]
    assert [(e.label, e.direction) for e in events if e.kind == "cross"] == [
        (label, "right") for label in ("nut", None, "bolt", "nut")
    ]
    assert [sum(e.kind == kind for e in events) for kind in ("arrive", "leave")] == [4, 4]
    assert [each.event for each in seen if each.event] == ["nut", "bolt", "nut"]
    assert (seen[0].counts, seen[-1].counts) == ({}, {"nut": 2, "(unknown)": 1, "bolt": 1})


def test_a_belt_that_is_jogged_back_adds_up_by_direction(parts):
    frames = passing(NUT)
    *_, last = edge.watch(parts, frames[:32] + frames[32:10:-1] + frames[10:], line=MIDDLE)
    assert (last.counts, last.as_json()["directions"]) == ({"nut": 3}, {"nut": {"right": 2, "left": 1}})


def test_things_that_arrive_together_each_get_a_frame_as_the_event(parts):
    seen = list(edge.watch(parts, [belt((NUT, 0.3, 0.5), (BOLT, 0.7, 0.5))] * 5))
    assert [len(each.events) for each in seen] == [0, 0, 2, 0, 0]
    assert {seen[2].event, seen[3].event} == {"nut", "bolt"} == seen[-1].counts.keys()


def test_a_picture_that_cannot_be_read_is_counted_and_skipped(parts):
    notes = []
    seen = list(edge.watch(parts, [belt(), b"no picture", belt()], fps=10, on_note=notes.append))
    assert [(each.frame, each.time, each.broken) for each in seen] == [(0, 0, 0), (2, 0.2, 1)] and len(notes) == 1
    with pytest.raises(edge.PictureError):
        list(edge.watch(parts, [b"no picture"]))


@pytest.mark.parametrize(
    "source, options",
    [
        (7, {}),
        (b"jpeg", {}),
        ([], {"size": (2, 2)}),
        ([], {"fps": -1}),
        ([], {"on": "stay"}),
        ([], {"line": (0, 0, 0, 0)}),
    ],
)
def test_what_cannot_be_watched_is_refused(parts, source, options):
    with pytest.raises(UsageError):
        list(edge.watch(parts, source, **options))


def test_lines_and_hooks_report_what_on_asks_for(taught, tmp_path):
    hook = script(tmp_path / "hook", 'echo "$EDGE_KIND/$EDGE_LABEL/$EDGE_TRACK/$EDGE_DIRECTION" >> log')
    words = taught / "parts.msgpack", "--source", taught / "belt.mjpeg", "--line", "0.5,0,0.5,1", "--events"
    assert watch(*words).stdout.split()[1::2] == ["nut", "bolt"]
    result = watch(*words, "--on", "cross", "--hook", hook, cwd=tmp_path)
    assert [line.split("\t")[1:] for line in result.stdout.splitlines()] == [
        [label, "cross", str(track), "right"] for track, label in enumerate(["nut", "(unknown)", "bolt"], 1)
    ]
    assert (tmp_path / "log").read_text().split() == ["cross/nut/1/right", "cross//2/right", "cross/bolt/3/right"]
    assert result.stderr == "Crossed the line: 1 × nut, 1 × (unknown), 1 × bolt.\n"


def test_a_crossing_needs_a_line_and_objects(taught, things):
    source = "--source", taught / "belt.mjpeg"
    assert_refused(watch(taught / "parts.msgpack", *source, "--on", "cross"), "--line", status=2)
    assert_refused(watch(taught / "parts.msgpack", *source, "--line", "0.5,0,0.5,nan"), "from 0 to 1", status=2)
    assert watch(things, *source, "--line", "0.5,0,0.5,1").stderr.count("--background") == 1


def test_a_stored_graph_with_an_empty_scene_refuses_to_count(taught):
    pytest.importorskip("onnxruntime")
    words = Path(__file__).parents[1] / "released/v2/region-rig.onnx", "--source", taught / "belt.mjpeg"
    assert len(lines(watch(*words, "--json", "--frames", 2))) == 2
    assert_refused(watch(*words, "--line", "0.5,0,0.5,1"), "cannot count")


def test_an_output_that_fails_stops_neither_the_loop_nor_the_next_output(taught):
    notes, heard = [], []
    with closing(Loop(taught / "parts.msgpack", Settings(line=Line(*MIDDLE)), notes.append)) as loop:
        loop.outputs += [lambda observation: 1 / 0, heard.append]
        seen = list(loop.observations(loop.open(Source(taught / "belt.mjpeg"))))
    assert len(heard) == len(seen) and sum(seen[-1].counts.values()) == 3
    assert len(notes) == 3 and "ZeroDivisionError" in notes[0]


def test_an_unknown_track_is_saved_once_and_teaches_that_thing_and_not_its_neighbour(parts, taught, tmp_path):
    watch(parts, "--source", taught / "belt.mjpeg", "--save-unknown", tmp_path / "unknown")
    (name,) = os.listdir(tmp_path / "unknown")
    gallery = edge.Gallery.open(parts)
    gallery.add(tmp_path / "unknown" / name, "washer")
    assert [gallery.search(belt((seed, 0.5, 0.5))).label for seed in (NUT, STRANGER, BOLT)] == ["nut", "washer", "bolt"]


def test_saved_views_keep_to_the_crop_and_to_the_gallerys_permissions(tmp_path):
    gallery = edge.Gallery.create(tmp_path / "g.msgpack", (0.25, 0, 1, 1))
    gallery.add(belt(), background=True)
    gallery.add(belt((NUT, 0.6, 0.5)), "nut")
    os.chmod(gallery.path, 0o600)
    frame = Image.fromarray(belt((NUT, 0.45, 0.3), (STRANGER, 0.78, 0.7)))
    (tmp_path / "a.mjpeg").write_bytes(jpeg(frame) * 5)
    saving = "--save-unknown", tmp_path / "unknown", "--snapshot", tmp_path / "view.jpg"
    watch(gallery.path, "--source", tmp_path / "a.mjpeg", *saving)
    (saved,) = (tmp_path / "unknown").iterdir()
    assert [path.stat().st_mode & 0o077 for path in (saved, tmp_path / "view.jpg")] == [0, 0]
    with Image.open(saved) as image:
        assert image.size == (frame.width * 3 // 4, frame.height)
    gallery.add(saved, "washer")
    assert [gallery.search(belt((seed, 0.6, 0.5))).label for seed in (NUT, STRANGER)] == ["nut", "washer"]


def test_an_unknown_thing_that_is_still_in_view_at_the_end_is_saved(parts, tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(jpeg(Image.fromarray(belt((STRANGER, 0.5, 0.5)))) * 5)
    watch(parts, "--source", tmp_path / "a.mjpeg", "--save-unknown", tmp_path / "unknown")
    assert len(os.listdir(tmp_path / "unknown")) == 1


def test_a_passing_thing_gives_its_central_view_and_a_glimpse_gives_none(parts):
    views = []
    best = BestViews(views.append)
    for seen in edge.watch(parts, [belt((STRANGER, 0.5, 0.2))] * 4 + [belt()] * 9 + passing(STRANGER)):
        best(seen)
    best.close()
    assert [view.thing.centre for view in views] == [pytest.approx((0.5, 0.5), abs=0.03)]


def test_a_scene_that_no_longer_matches_is_reported_and_so_is_its_return(parts, tmp_path):
    pictures = [Image.fromarray(belt())] * 4 + [scene(3)] * 9 + [Image.fromarray(belt())] * 9
    (tmp_path / "a.mjpeg").write_bytes(b"".join(map(jpeg, pictures)))
    result = watch(parts, "--source", tmp_path / "a.mjpeg", "--json")
    assert [line["scene"] for line in lines(result)][3:14:5] == ["ok", "changed", "ok"]
    first, second = result.stderr.splitlines()
    assert "no longer matches" in first and "again" in second


def test_the_line_and_the_gallery_may_change_between_frames(parts):
    watcher = Watcher(edge.Gallery.open(parts), Settings())

    def see(frames):
        return [event[:5:2] for frame in frames for event in watcher.see(Capture(0, 0, frame), 0.1).events]

    resting = [belt((STRANGER, 0.3, 0.5))] * 15
    assert see(resting) == [("arrive", None, None)]
    watcher.gallery.add(resting[0], "washer")
    assert see(resting[:3]) == [("leave", None, None), ("arrive", "washer", None)]
    watcher.settings = dataclasses.replace(watcher.settings, line=Line(*MIDDLE))
    assert see(belt((STRANGER, x, 0.5)) for x in (0.35, 0.45, 0.55)) == [("cross", "washer", "right")]


@pytest.mark.parametrize("empty_scene", [True, False])
def test_a_higher_least_confidence_takes_the_name_from_a_thing_at_rest(parts, things, empty_scene):
    gallery = edge.Gallery.open(parts if empty_scene else things)
    picture = Image.fromarray(belt((NUT, 0.5, 0.5))) if empty_scene else scene(0)
    picture = picture.filter(ImageFilter.GaussianBlur(1.5)).rotate(2, fillcolor=picture.getpixel((0, 0)))
    watcher = Watcher(gallery, Settings(min_confidence=0.01))
    (before,) = [watcher.see(Capture(0, 0, picture), 0.1) for _ in range(15)][-1].tracks
    watcher.settings = Settings(min_confidence=min(before.confidence + 0.002, 1))
    (after,) = [watcher.see(Capture(0, 0, picture), 0.1) for _ in range(4)][-1].tracks
    assert (before.known, after.known) == (True, False)


@pytest.mark.parametrize("light", ["sweeps", "goes out", "turns to infrared"])
def test_a_thing_at_rest_arrives_once_whatever_the_light_does(parts, light):
    noise, across = np.random.default_rng(0), np.linspace(0, 1, 320)[:, None]

    def lit(share):
        """share: from 0 to 1, how far the change has come."""
        frame = belt((NUT, 0.5, 0.5)).astype(float)
        if light == "sweeps":
            frame *= 1 - 0.5 * np.exp(-(((across - 1.6 * share + 0.3) / 0.15) ** 2))
        elif light == "goes out":
            frame *= np.clip(abs(share - 0.5) * 5 - 1.5, 0, 1)
        elif 0.2 < share < 0.8:
            frame[:] = 0.8 * frame[..., :1]
        return (frame + noise.normal(0, 1.5, (240, 320, 1))).clip(0, 255).astype(np.uint8)

    frames = (
        [belt((NUT, 0.5, 0.5))] * 15 + [lit(share) for share in np.linspace(0, 1, 60)] + [belt((NUT, 0.5, 0.5))] * 9
    )
    seen = list(edge.watch(parts, frames, fps=10))
    assert [event[:3] for each in seen for event in each.events if event.label] == [("arrive", 1, "nut")]


def test_a_still_scene_is_hardly_searched_and_gives_the_same_events(parts, monkeypatch):
    noise = np.random.default_rng(0)
    empty, nut = ([belt(*shown, noise=noise) for _ in range(3)] for shown in ([], [(NUT, 0.5, 0.5)]))
    frames = empty * 20 + nut + empty * 20 + nut * 30 + empty * 2

    def events():
        seen = list(edge.watch(parts, frames))
        return [(each.frame, *event[:3]) for each in seen for event in each.events], {id(each.result) for each in seen}

    found, answers = events()
    monkeypatch.setattr(Stillness, "holds", lambda *_: False)
    assert found == events()[0] and len(found) == 4
    assert len(answers) < len(frames) / 3


def test_slow_change_adds_up_until_the_frame_is_answered(things):
    fade = [Image.blend(blank(), scene(0), step / 60) for step in range(61)]
    assert [each.event for each in edge.watch(things, [blank()] * 30 + fade) if each.event] == ["thing0"]
