import re

import numpy as np
import pytest
from PIL import Image

import edge
from edge.imaging.folders import Photo
from edge.recognition.enrolment import enrol
from edge.watch.events import Arrivals, Setting
from tests.edge.footage import blank, encode, jpeg, lines, watch
from tests.support import scene


def result(frame, baseline=0):
    """`a20b90` has a at a gap of 20 and b at 90, where the threshold is 100. `a` is `a50`, and a dot is unknown."""
    matches = [edge.Match("", thing, int(gap or 50) + baseline) for thing, gap in re.findall(r"([a-z])(\d*)", frame)]
    if not matches:
        return edge.Result(False, None, [])
    gap = matches[0].distance - baseline
    return edge.Result(gap <= 100, matches[0].label if gap <= 100 else None, matches, gap=gap)


def events(frames, steady=3, baseline=0, empty_scene=False, **spacings):
    arrivals = Arrivals(steady)
    return "".join(arrivals.see(result(frame, baseline), 100, Setting(empty_scene, spacings)) or "" for frame in frames)


@pytest.mark.parametrize(
    "frames, expected",
    [
        ("..aaaaaa..", "a"),
        ("aaa...aaa", "aa"),
        ("aaabbbaaa", "aba"),
        ("aaa.b.aaa", "aa"),
        ("aaa.aaabaaa", "a"),
        ("aaa..aaa", "a"),
        ("...a...bb...", ""),
        (".aa.a.", "a"),
        ("abababab", ""),
        ("aaababbb", "ab"),
    ],
)
def test_one_event_for_each_arrival(frames, expected):
    assert events(frames) == expected


DOUBTS = {
    "entering": ("b94a99 b85a90 b77a80 b70a72 a60b70 a30b70 a9b70 a9b70", "a"),
    "leaving": ("a9b70 " * 3 + "b70a75 " * 40, "a"),
    "like parts, and a belt nearest to them": (("a75b80 " * 9 + "a9b70 " * 3) * 2, "aa"),
    "a fair glimpse": ("b70a99 " * 4 + "a9b70 " * 3, "a"),
    "a fair thing that stays": ("b70a99 " * 5, "b"),
    "a still thing at the edge of fair": (("a70b90 " * 6 + "a78b90 " * 6) * 3, "a"),
    "a clear thing at the edge of known": (("a98b700 " * 3 + "a108b700 " * 4) * 3, "a"),
    "like parts, and a belt just past known": (("a9b70 " * 3 + "a108b150 " * 3) * 2, "aa"),
    "a clear thing that is never known": ("a108b700 " * 9, ""),
    "a poor match with no rival, straight after another": ("a9 a34 a53 a77 b90 b90 b90", "ab"),
    "a label's own views are no rivals": ("a80a81a82 " * 3, "a"),
    "a rival counts by its nearest view": ("a80b81b200 " * 9, ""),
    "look-alikes take turns": (("a20b21 " * 4 + "b20a21 " * 4) * 3, "a"),
    "a look-alike takes over": ("a5b20 " * 3 + "b5a20 " * 3, "ab"),
    "look-alikes, both poor": ("a45b46 " * 6, "a"),
}


@pytest.mark.parametrize("baseline", [0, 5000])
@pytest.mark.parametrize("case", DOUBTS)
def test_a_thing_must_stand_out_from_the_others_whatever_the_baseline(case, baseline):
    frames, expected = DOUBTS[case]
    assert events(frames.split(), baseline=baseline) == expected


def test_a_frame_farther_from_an_entry_than_another_entry_is_shows_neither():
    frames = ("a68b130 " * 9 + "a9b45 " * 3).split() * 2
    assert (events(frames), events(frames, a=45, b=45)) == ("a", "aa")


def test_where_the_empty_scene_is_taught_a_doubtful_thing_only_waits():
    assert [events(["a80b81"] * count, empty_scene=True) for count in (4, 5, 40)] == ["", "a", "a"]


def test_a_steady_of_one_follows_every_change():
    assert events("aab.ba", steady=1) == "abba"
    assert events(["a9b90", "a89b90"], steady=1) == "a"


def test_one_odd_frame_in_each_pass_changes_nothing():
    def passes(thing):
        clean = f".....{thing * 5}...."
        return [clean[:position] + odd + clean[position + 1 :] for position in range(14) for odd in "abc."]

    for second in "ab":
        assert {events(one + other) for one in passes("a") for other in passes(second)} == {"a" + second}


PARTS = [0, 0, 1, 2, 2, 2, 3, 0, 4, 4, 1, 1, 3, 2, 0, 4, 3, 3, 1, 2]


def test_20_parts_on_a_belt_are_20_events_in_order(ffmpeg, tmp_path):
    """Each slides in from the left and out to the right, under sensor noise, with one wrong frame on the way."""
    random = np.random.default_rng(0)
    belt = Image.fromarray(np.repeat(random.integers(70, 100, (120, 1, 1), np.uint8), 160, 1).repeat(3, 2))
    parts = [scene(seed, size=(72, 72)) for seed in range(5)]

    def shot(part, left):
        image = belt.copy()
        image.paste(parts[part], (left, 24))
        noisy = np.asarray(image) * random.uniform(0.97, 1.03) + random.normal(0, 2, (120, 160, 1))
        return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))

    gallery = str(tmp_path / "parts.msgpack")
    enrol(gallery, [Photo(f"belt{n}", shot(0, 999)) for n in range(3)], pytest.fail, background=True)
    taught = [Photo(f"part{part}/{left}", shot(part, left)) for part in range(5) for left in (20, 32, 44, 56, 68)]
    enrol(gallery, taught, pytest.fail)
    frames = []
    for part in PARTS:
        frames += [shot(part, left) for left in range(-88, 184, 8)]
        frames[-17] = shot((part + 1) % 5, 48)
    video = encode(frames, tmp_path / "belt.mp4", "-preset", "veryfast", "-pix_fmt", "yuv420p", rate=30)
    found = lines(watch(gallery, "--source", video, "--events", "--json"))
    assert [line["event"] for line in found] == [f"part{part}" for part in PARTS]
    assert [line["frame"] // 34 for line in found] == list(range(20))


@pytest.mark.parametrize("empty_scene", [True, False])
@pytest.mark.parametrize("name", ["part{}/a", "part{}"], ids=["labels", "names"])
def test_real_things_that_look_alike_when_half_in_view_are_20_events(data, tmp_path, name, empty_scene):
    folders = [data / f"ukbench/gallery/object{number:03}" for number in (77, 62, 33, 38, 102)]
    parts = [Image.open(next(folder.iterdir())).resize((150, 112)) for folder in folders]
    belt = Image.open(sorted((data / "gardens-point/gallery").iterdir())[0]).resize((320, 240))

    def shot(part, left):
        image = belt.copy()
        image.paste(parts[part], (left, 64))
        return image

    gallery = str(tmp_path / "parts.msgpack")
    if empty_scene:
        enrol(gallery, [Photo("belt", belt)], pytest.fail, background=True)
    enrol(gallery, [Photo(name.format(part), shot(part, 85)) for part in range(5)], pytest.fail)
    passes = [b"".join(jpeg(shot(part, left)) for left in range(-190, 350, 14)) for part in range(5)]
    (tmp_path / "belt.mjpeg").write_bytes(b"".join(passes[part] for part in PARTS))
    seen = list(edge.watch(gallery, tmp_path / "belt.mjpeg", k=1))
    assert [each.event for each in seen if each.event] == [f"part{part}" for part in PARTS]
    assert {len(each.result.matches) for each in seen} == {1}


def test_without_labels_an_event_is_the_first_matchs_name(tmp_path):
    gallery = str(tmp_path / "flat.msgpack")
    enrol(gallery, [Photo(f"{seed}.jpg", scene(seed)) for seed in range(3)], pytest.fail)
    images = [scene(2), blank(), scene(2), scene(0)]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpeg(image) * 3 for image in images))
    result = watch(gallery, "--source", tmp_path / "a.mjpeg", "--events")
    assert result.stdout.splitlines() == ["0.07\t2.jpg", "0.27\t2.jpg", "0.37\t0.jpg"]
