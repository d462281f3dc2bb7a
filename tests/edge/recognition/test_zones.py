import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from edge import Frame, Gallery
from edge.engine.zones import square_of
from edge.errors import GalleryError, PictureError, UsageError
from edge.methods.zones import MOST_ZONES, corners_of
from edge.objects.adaptive import AdaptiveBackground
from tests.edge.yard import GATE, LAMPS, SIZE, states, taught_yard, yard
from tests.support import assert_refused, run, same_on_every_backend

EXPECTED = {"gate": "open", "lamp1": "off", "lamp2": "off", "lamp3": "lit"}


@pytest.fixture(scope="module")
def yard_once(tmp_path_factory):
    return taught_yard(tmp_path_factory.mktemp("zones") / "yard.msgpack").path


@pytest.fixture
def zones(yard_once, tmp_path):
    return Gallery.open(shutil.copy(yard_once, tmp_path))


def test_alike_zones_share_their_states_and_others_never_get_them(zones):
    result = same_on_every_backend(lambda: zones.search(yard("open", ["lamp3"], 9)).as_json())
    assert {name: zone["label"] for name, zone in result["zones"].items()} == EXPECTED
    assert result["tally"] == {"open": 1, "off": 2, "lit": 1}
    zones.set_zones({"gate": LAMPS["lamp3"], "door": GATE})
    seen = zones.search(yard("open", ["lamp3"], 9), min_confidence=0)
    assert seen.zones["gate"].label in ("open", "closed") and not seen.zones["door"].known


def test_a_square_holds_what_lies_between_its_corners():
    y, x = np.indices((200, 250), np.uint8)
    corners = np.array([8000, 1000, 9000, 9000, 2000, 8000, 1000, 2000], np.int32)
    square = same_on_every_backend(square_of, (x, y, y), "ycbcr", corners)
    across, down = square[:4096].reshape(64, 64), square[4096:5120].reshape(32, 32)
    assert np.allclose([across[0, 0], across[0, -1], across[-1, -1], across[-1, 0]], [200, 225, 50, 25], atol=3)
    assert np.allclose([down[0, 0], down[0, -1], down[-1, -1], down[-1, 0]], [20, 180, 160, 40], atol=4)


@pytest.mark.parametrize(("turn", "shift"), [(3, (0, 0)), (0, (40, -20)), (-4, (-25, 15))])
def test_zones_follow_a_bumped_camera(zones, turn, shift):
    result = zones.search(yard("open", ["lamp3"], 9, turn, shift))
    assert states(result) == EXPECTED
    drawn = (np.array(corners_of(GATE)) - 0.5) * SIZE @ [1, 1j]
    found = (np.array(result.zones["gate"].corners) - 0.5) * SIZE @ [1, 1j]
    assert abs(drawn * np.exp(-1j * np.radians(turn)) + complex(*shift) - found).max() < 5


def test_zones_stay_put_in_a_view_that_has_not_moved_or_cannot_be_seen(zones):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    assert zones.search(yard("open", shot=8)).zones["gate"].corners == corners_of(GATE)
    for picture in noise, noise // 64, np.zeros_like(noise):
        result = zones.search(picture)
        assert result.zones["gate"].corners == corners_of(GATE)
        assert result.tally == {"(unknown)": 4}


def test_a_zone_that_a_bump_takes_out_of_view_is_unknown_and_cannot_be_taught(zones):
    zones.set_zones({"lamp4": (0.94, 0.2, 1, 0.36)})
    bumped = yard(shot=7, shift=(45, 0))
    assert zones.search(bumped, min_confidence=0).zones["lamp4"][:3] == (False, None, 0)
    with pytest.raises(PictureError, match="lamp4 is out of view"):
        zones.add(bumped, "off", zones="lamp4")


def test_a_stream_answers_again_only_where_it_changed_and_keeps_its_pose_in_the_dark(zones):
    stream, first = AdaptiveBackground(), yard("open", shot=9, shift=(30, 0))
    before = zones.search(first, adaptive=stream).zones
    second = (first + np.random.default_rng(1).normal(0, 3, first.shape)).clip(0, 255).astype(np.uint8)
    second[100:170, 545:615] = yard("open", ["lamp3"], 9, shift=(30, 0))[100:170, 545:615]
    after = zones.search(second, adaptive=stream).zones
    assert after["lamp3"].label == "lit" and after["gate"] == before["gate"] != zones.search(second).zones["gate"]
    assert zones.search(first * 0, adaptive=stream).zones["gate"].corners == before["gate"].corners


def test_every_kind_of_frame_gives_the_same_states(zones):
    image = Image.fromarray(yard("open", ["lamp3"], 9))
    y, *chroma = image.convert("YCbCr").split()
    yuv = Frame.from_yuv420(y.tobytes() + b"".join(plane.reduce(2).tobytes() for plane in chroma), *SIZE)
    for picture in yuv, Frame.from_bgr(np.asarray(image)[..., ::-1]), image.resize((1933, 1451)), image.reduce(2):
        assert states(zones.search(picture)) == EXPECTED
    assert len(zones.search(image.resize((3, 1))).zones) == 4


def test_the_gallery_keeps_only_the_pixels_inside_its_zones(tmp_path):
    gallery, frame = Gallery.create(tmp_path / "g.msgpack", method="zones"), np.zeros((480, 640, 3), np.uint8)
    y, x = np.indices((480, 640))
    frame[..., 0] = 255 * (abs(x - 320) / 640 + abs(y - 240) / 480 > 0.31)
    gallery.set_zones({"diamond": "0.5,0.2,0.8,0.5,0.5,0.8,0.2,0.5"})
    gallery.add(frame, "dark")
    (kept,) = gallery.pictures().values()
    assert np.asarray(Image.open(io.BytesIO(kept))).max() < 40


def test_teaching_the_same_view_again_corrects_its_state(zones):
    frame, count = yard("closed", shot=5), len(zones)
    zones.add(frame, "open", "wrong.png", zones="gate")
    assert "relabelled" in zones.add(frame, "closed", "right.png", zones="gate").warnings[0]
    assert (
        len(zones) == count + 1 and zones.labels["closed"] == 3 and zones.search(frame).zones["gate"].label == "closed"
    )


def test_relabelling_and_removing_reach_the_zones(zones):
    frame = yard("open", ["lamp3"], 9)
    zones.relabel(label="lit", to="on")
    assert states(Gallery.open(zones.path).search(frame)) == EXPECTED | {"lamp3": "on"}
    assert sorted(zones.remove_zone("lamp2")) == [
        f"{s}/lamp2@{n}.png" for s, n in [("off", 0), ("off", 2), ("on", 1), ("on", 3)]
    ]
    zones.remove(label="open")
    again = Gallery.open(zones.path)
    assert again.info()["label_counts"] == {"closed": 2, "on": 2, "off": 2} and set(again.pictures()) == set(
        again.names
    )
    assert states(again.search(frame)) == {"gate": None, "lamp1": "off", "lamp3": "on"}
    again.remove(*again.names)
    assert again.search(frame).tally == {"(unknown)": 3}


@pytest.mark.parametrize(
    ("corners", "fault"),
    [
        ("0.5,0.5,1.2,0.9", "outside the picture"),
        ("100,50,300,200", "outside the picture"),
        ("0.5,nan,0.6,0.9", "outside the picture"),
        ("0.5,0.5,0.5,0.9", "no area"),
        ("0.1,0.1,0.2,0.2,0.3,0.3,0.4,0.4", "no area"),
        ("0.1,0.1,0.9,0.9,0.9,0.1,0.1,0.9", "crosses itself"),
        ("0.1,0.1,0.9,0.1,0.3,0.3,0.1,0.9", "bends inwards"),
        ("0.9,0.1,0.1,0.9", "left < right"),
        ("0.1,0.1,0.9", "four fractions"),
    ],
)
def test_an_impossible_zone_is_refused(corners, fault):
    with pytest.raises(UsageError, match=fault):
        corners_of(corners)


def test_the_most_zones_are_answered_and_one_more_is_refused(zones):
    zones.set_zones({f"lamp{n}": LAMPS["lamp3"] for n in range(4, MOST_ZONES)})
    assert zones.search(yard("open", ["lamp3"], 9)).tally == {"open": 1, "off": 2, "lit": MOST_ZONES - 3}
    with pytest.raises(UsageError, match="1,024 zones"):
        zones.set_zones({"extra": GATE})


def test_zones_and_other_galleries_do_not_mix(zones, things):
    with pytest.raises(GalleryError, match="without zones"):
        Gallery.open(things).set_zones({"gate": GATE})
    with pytest.raises(UsageError, match="has no zones"):
        Gallery.open(things).add(yard(), "open", zones="gate")
    for change, words in [({}, "--zone"), ({"zones": "door"}, "no zone door"), ({"at": (0.5, 0.5)}, "no point")]:
        with pytest.raises((UsageError, GalleryError), match=words):
            zones.add(yard(), "open", **change)


def test_the_commands_draw_teach_list_answer_and_remove(tmp_path):
    path, photo = tmp_path / "new.msgpack", tmp_path / "yard.png"
    Image.fromarray(yard(lit=["lamp1"])).save(photo)
    assert_refused(run("edge-query", "zone", path, "a,b", "0,0,1,1"), "no comma", status=2)
    assert not path.exists()
    for name in "lamp1", "lamp2":
        drawn = run("edge-query", "zone", path, name, ",".join(map(str, LAMPS[name])))
    assert "lamp2 is like lamp1" in drawn.stderr
    assert (
        run("edge-query", "add", path, photo, "--label", "lit", "--zone", "lamp1").stdout
        == "added lit/lamp1@yard.png\n"
    )
    listed = [json.loads(line) for line in run("edge-query", "zone", path, "--json").stdout.splitlines()]
    assert [(one["zone"], one["alike"], one["states"]) for one in listed][1] == ("lamp2", ["lamp1"], {"lit": 1})
    said = run("edge-query", "search", path, photo, "--sheet", tmp_path / "sheet.png").stdout
    assert (
        said.split("\n")[1:] == ["      lamp1: lit", "      lamp2: (unknown)", ""] and (tmp_path / "sheet.png").exists()
    )
    assert run("edge-query", "zone", path, "lamp1", "--remove").stdout == "removed lamp1\nremoved lit/lamp1@yard.png\n"
