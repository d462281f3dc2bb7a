import numpy as np
import pytest
from PIL import Image

import edge
from edge.imaging.folders import Photo
from edge.teaching.enrolment import enrol
from tests.edge.footage import blank, encode, jpeg, lines, watch
from tests.support import scene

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
    seen = list(edge.watch(gallery, tmp_path / "belt.mjpeg", k=1, min_confidence=None if empty_scene else 0.9))
    assert [each.event for each in seen if each.event] == [f"part{part}" for part in PARTS]
    assert {len(each.result.matches) for each in seen} == {1}


def test_without_labels_an_event_is_the_first_matchs_name(tmp_path):
    gallery = str(tmp_path / "flat.msgpack")
    enrol(gallery, [Photo(f"{seed}.jpg", scene(seed)) for seed in range(3)], pytest.fail)
    images = [scene(2), blank(), scene(2), scene(0)]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpeg(image) * 3 for image in images))
    result = watch(gallery, "--source", tmp_path / "a.mjpeg", "--events")
    assert result.stdout.splitlines() == ["0.07\t2.jpg", "0.27\t2.jpg", "0.37\t0.jpg"]
