import itertools
import json
import re

import pytest
from playwright.sync_api import expect

from edge.imaging.images import shrunk
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from tests.edge.footage import jpeg
from tests.edge.web.person import on
from tests.edge.web.served import Served


@pytest.fixture(scope="module")
def belt(data, ffmpeg):
    """The frames of a real belt at 15 a second, and what is known of them."""
    folder = data / "rigs" / "plugs"
    with open_feed(Source(folder / "video.mp4"), pytest.fail) as feed:
        frames = [jpeg(shrunk(capture.picture, 640)) for capture in itertools.islice(feed, 0, None, 6)]
    return frames, json.loads((folder / "truth.json").read_text())


@on("phone", "firefox")
def test_an_empty_folder_becomes_a_counted_labelled_belt_in_eleven_taps_and_drags(person, belt, tmp_path):
    """The test is the camera, and stops the belt for each tap, so that a slow machine aims as well as a fast one."""
    (frames, truth), page = belt, person.page
    with Served(tmp_path / "belt.msgpack", "--source", "-", "--every-frame", "--timeout", 600) as served:
        served.show(frames[truth["empty"] // 6])
        person.starts(served, "objects")
        person.tap("Capture empty scene")
        person.sees("Tap a thing to name it")
        for label, frame, x, y in truth["teach"]:
            served.show(frames[frame // 6])
            page.reload()  # so that it shows that frame
            expect(page.locator(".box").first).to_be_visible()
            person.tap_picture(x, y)
            person.sees("What is this?")
            person.screenshot(f"naming-{label}")
            person.name_it(label)
            expect(person.button(re.compile(f"^{label} \\d+%"))).to_be_visible()
        served.show(frames[0])
        person.tap("Add a counting line")
        person.drag((0.5, 0.5), (0.53, 0.5))
        person.screenshot("line")
        person.tap("Save")
        person.sees("Crossed the line")
        assert served.get("gallery")["line"] == pytest.approx([0.53, 0, 0.53, 1], abs=0.005)
        served.play(frames)
        expect(page.locator("#counts li")).to_have_text(["1cone", "3plug"])
        person.screenshot("counted")
    assert person.gestures <= 11


@on("keyboard")
def test_with_no_camera_photos_of_a_belt_are_taught_and_counted(person, belt, tmp_path):
    frames, truth = belt
    label, frame, x, y = truth["teach"][0]
    with Served(tmp_path / "belt.msgpack") as served:
        person.starts(served, "objects")
        person.drops(("empty.jpg", frames[truth["empty"] // 6]))
        person.tap("It is empty")
        person.sees("Tap a thing to name it")
        person.drops(("first.jpg", frames[frame // 6]))
        expect(person.page.locator(".box").first).to_be_visible()
        person.tap_picture(x, y)
        person.name_it(label)
        expect(person.page.locator("#tally li").first).to_have_text(f"1{label}")
        person.drops(("empty.jpg", frames[truth["empty"] // 6]))
        expect(person.page.locator("#tally li").first).to_have_text(f"0{label}")
        person.drops(("later.jpg", frames[frame // 6 + 2]))
        expect(person.page.locator("#tally li").first).to_have_text(f"1{label}")
        person.screenshot("counted")
