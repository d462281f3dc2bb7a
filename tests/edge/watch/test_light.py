"""A whole picture and zones, while the light changes."""

import numpy as np
import pytest

import edge
from tests.edge.yard import LAMPS, taught_yard, yard
from tests.support import scene

LIGHTS = "sweeps", "goes out", "fades out", "turns to infrared"


def lit(picture, light, share):
    """share: from 0 to 1, how far the change has come. At both ends the light is as it was."""
    frame, across = np.asarray(picture, np.float32), np.linspace(0, 1, np.shape(picture)[1], dtype=np.float32)[:, None]
    if light == "sweeps":
        frame = frame * (1 - 0.7 * np.exp(-(((across - 1.8 * share + 0.4) / 0.25) ** 2)))
    elif light == "fades out":
        frame = frame * np.clip(abs(share - 0.5) * 2.5 - 0.25, 0.02, 1)
    elif 0.2 < share < 0.8:
        frame = frame * 0.02 if light == "goes out" else 0.8 * frame[..., [0, 0, 0]]
    noise = np.random.default_rng(round(share * 999)).standard_normal((*frame.shape[:2], 1), np.float32)
    return (frame + 1.5 * noise).clip(0, 255).astype(np.uint8)


def events(gallery, frames, fps=5, **options):
    seen = list(edge.watch(gallery, frames, fps=fps, **options))
    return [(event.zone or event.kind, event.label) for each in seen for event in each.events], seen


@pytest.mark.parametrize("light", LIGHTS)
def test_a_whole_picture_arrives_once_whatever_the_light_does(things, light):
    frames = [scene(0)] * 4 + [lit(scene(0), light, share) for share in np.linspace(0, 1, 20)]
    found, seen = events(things, frames, min_confidence=0.995)
    assert found == [("arrive", "thing0")] and not all(each.result.known for each in seen)


@pytest.mark.parametrize("light", LIGHTS)
def test_a_whole_picture_that_is_taken_away_as_the_light_changes_leaves(things, light):
    later = [lit(scene(0 if share < 0.45 else 9), light, share) for share in np.linspace(0, 1, 20)]
    assert events(things, [scene(0)] * 4 + later)[0][:2] == [("arrive", "thing0"), ("leave", "thing0")]


def test_a_thing_that_leaves_a_black_ground_has_left(tmp_path):
    gallery, ground = edge.Gallery.create(tmp_path / "dark.msgpack"), np.full((240, 320, 3), 5, np.uint8)
    shown = ground.copy()
    shown[70:170, 110:210] = scene(0, size=(100, 100))
    gallery.add(shown, "part")
    found, _ = events(gallery, ([shown] * 4 + [ground] * 6) * 2)
    assert [kind for kind, label in found if label] == ["arrive", "leave"] * 2


@pytest.fixture(scope="module")
def zones(tmp_path_factory):
    return taught_yard(tmp_path_factory.mktemp("zones") / "yard.msgpack")


@pytest.mark.parametrize("light", ["goes out", "turns to infrared"])
def test_zones_keep_their_states_whatever_the_light_does(zones, light):
    closed = yard("closed", ["lamp1"], 8)
    found, seen = events(zones, [closed] * 4 + [lit(closed, light, 0.5)] * 6 + [closed] * 4, fps=1)
    assert len(found) == 4 and not all(zone.known for zone in seen[8].result.zones.values())


def test_a_lamp_that_turns_to_an_untaught_colour_is_no_change_of_light(zones):
    closed = yard("closed", ["lamp1"], 8)
    blue, (left, top, right, bottom) = closed.copy(), np.multiply(LAMPS["lamp1"], (640, 480) * 2).astype(int)
    blue[top:bottom, left:right] = closed[top:bottom, left:right, ::-1]
    assert events(zones, [closed] * 4 + [blue] * 6, fps=1)[0][4:] == [("lamp1", None)]
