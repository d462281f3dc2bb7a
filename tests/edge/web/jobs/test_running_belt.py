"""The page's first job as people really do it: the belt runs while the empty scene is captured."""

import functools
import itertools
import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from edge.imaging.images import shrunk
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from tests.edge.footage import jpeg, wait_until
from tests.edge.web.served import Served

STRIDES = {"plugs": 6, "fruit": 1}  # for 15 frames a second
STARTS = [("plugs", start) for start in (100, 270, 440, 610, 780)] + [("fruit", start) for start in (10, 40, 70)]


@functools.cache
def frames_of(folder):
    with open_feed(Source(folder / "video.mp4"), pytest.fail) as feed:
        return [jpeg(shrunk(capture.picture, 640)) for capture in itertools.islice(feed, 0, None, STRIDES[folder.name])]


@pytest.mark.slow
@pytest.mark.parametrize(("clip", "start"), STARTS)
def test_a_belt_that_never_stops_is_counted_exactly(person, data, ffmpeg, tmp_path, clip, start):
    """The test is the camera. It holds only the frame that is tapped, so that a slow machine aims as well as any."""
    folder, stride, page = data / "rigs" / clip, STRIDES[clip], person.page
    frames, truth = frames_of(folder), json.loads((folder / "truth.json").read_text())
    with Served(tmp_path / "belt.msgpack", "--source", "-", "--every-frame", "--timeout", 600) as served:
        served.show(frames[start // stride])
        person.starts(served, "objects")
        with ThreadPoolExecutor(1) as camera:
            running = camera.submit(served.play, (frames * 4)[start // stride :][:265])
            person.tap("Capture empty scene")
            running.result()
        person.sees("Tap a thing to name it")
        expect(page.get_by_alt_text("The captured empty scene").first).to_be_visible()
        expect(page.get_by_text("seems to hold a thing")).to_have_count(0)
        person.screenshot("captured")
        for label, frame, x, y in truth["teach"]:
            served.play(frames[frame // stride - 12 : frame // stride])
            served.show(frames[frame // stride])
            page.reload()  # so that it shows that frame
            expect(page.locator(".box").first).to_be_visible()
            person.tap_picture(x, y)
            person.name_it(label)
            expect(person.button(re.compile(f"^{label} \\d+%"))).to_be_visible()
        served.show(frames[0])
        person.tap("Add a counting line")
        person.tap("Save")
        person.sees("Crossed the line")
        wait_until(lambda: served.get("state").get("objects") == [])
        served.post("reset")
        served.play([*frames, *frames[-1:] * 15])
        served.show(frames[-1])
        assert served.get("state")["counts"] == Counter(label or "(unknown)" for label in truth["crossings"])
