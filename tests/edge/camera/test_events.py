import numpy as np
import pytest
from PIL import Image

import edge
from edge.camera.events import Arrivals
from edge.teaching import Photo, teach
from tests.edge.camera.footage import blank, encode, jpeg, lines, watch
from tests.support import scene


def events(frames, steady=3):
    """A letter is a thing, and a dot is none."""
    arrivals = Arrivals(steady)
    return "".join(arrivals.see(None if frame == "." else frame, 50, 100) or "" for frame in frames)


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


@pytest.mark.parametrize(
    "frames, expected",
    [
        ("b94 b77 b38 b31 a31 a22 a16 a6 a5 a6", "a"),
        ("a9 a9 a9 a22 a34 a53 a77 b71 b63 b65 b70 . . .", "a"),
        ("a80 a72 a74 a59 a83 a77 a66 b91 b85 b87 . . .", "a"),
        ("a9 a9 a9 a34 a53 a77 b71 b63 b50 b30 b31", "ab"),
        ("a9 a9 a9 a34 a53 a77 . . . b80 b80 b80", "ab"),
        ("a9 a9 a9 a34 a53 a77" + " b80" * 30, "ab"),
        ("a9 a9 a9 a60 a60 a60 b70 b70 b70", "ab"),
        ("a30 a30 a30 b90 b90 b90", "ab"),
        ("a90 a60 a20", "a"),
        ("a90 a60 a70", "a"),
    ],
    ids=[
        "entering",
        "fading",
        "leaving",
        "the next",
        "after a gap",
        "lingering",
        "a cut",
        "far cut",
        "fast",
        "fast and far",
    ],
)
def test_a_thing_half_in_view_is_not_announced_as_another(frames, expected):
    """Each frame is a thing, and its distance as a percentage of the threshold."""
    arrivals = Arrivals()
    seen = (arrivals.see(word[0].strip(".") or None, int(word[1:] or 0), 100) for word in frames.split())
    assert "".join(filter(None, seen)) == expected


def test_a_steady_of_one_follows_every_change():
    assert events("aab.ba", steady=1) == "abba"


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
    teach(gallery, [Photo(f"belt{n}", shot(0, 999)) for n in range(3)], pytest.fail, background=True)
    taught = [Photo(f"part{part}/{left}", shot(part, left)) for part in range(5) for left in (20, 32, 44, 56, 68)]
    teach(gallery, taught, pytest.fail)
    frames = []
    for part in PARTS:
        frames += [shot(part, left) for left in range(-88, 184, 8)]
        frames[-17] = shot((part + 1) % 5, 48)
    video = encode(frames, tmp_path / "belt.mp4", "-preset", "veryfast", "-pix_fmt", "yuv420p", rate=30)
    found = lines(watch(gallery, "--source", video, "--events", "--json"))
    assert [line["event"] for line in found] == [f"part{part}" for part in PARTS]
    assert [line["frame"] // 34 for line in found] == list(range(20))


def test_real_things_that_look_alike_when_half_in_view_are_20_events(data, tmp_path):
    folders = [data / f"ukbench/gallery/object{number:03}" for number in (77, 62, 33, 38, 102)]
    parts = [Image.open(next(folder.iterdir())).resize((150, 112)) for folder in folders]

    def shot(part, left):
        image = Image.new("RGB", (320, 240), (60, 64, 62))
        image.paste(parts[part], (left, 64))
        return image

    gallery = str(tmp_path / "parts.msgpack")
    teach(gallery, [Photo("belt", shot(0, 999))], pytest.fail, background=True)
    teach(gallery, [Photo(f"part{part}/a", shot(part, 85)) for part in range(5)], pytest.fail)
    passes = [b"".join(jpeg(shot(part, left)) for left in range(-190, 350, 14)) for part in range(5)]
    (tmp_path / "belt.mjpeg").write_bytes(b"".join(passes[part] for part in PARTS))
    found = [seen.event for seen in edge.watch(gallery, tmp_path / "belt.mjpeg") if seen.event]
    assert found == [f"part{part}" for part in PARTS]


def test_without_labels_an_event_is_the_first_matchs_name(tmp_path):
    gallery = str(tmp_path / "flat.msgpack")
    teach(gallery, [Photo(f"{seed}.jpg", scene(seed)) for seed in range(3)], pytest.fail)
    images = [scene(2), blank(), scene(2), scene(0)]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpeg(image) * 3 for image in images))
    result = watch(gallery, "--source", tmp_path / "a.mjpeg", "--events")
    assert result.stdout.splitlines() == ["0.07\t2.jpg", "0.27\t2.jpg", "0.37\t0.jpg"]
