"""The page in Chromium. With --basetemp, the screenshots can be looked at afterwards."""

import itertools
import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from edge import Gallery
from edge.imaging.images import shrunk
from edge.sources.capture import Source
from edge.sources.feed import open_feed
from tests.edge.footage import jpeg, wait_until
from tests.edge.web.served import Served, shot
from tests.support import scene

pytestmark = pytest.mark.slow

SCREENS = {
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "laptop": {"viewport": {"width": 1280, "height": 760}, "color_scheme": "dark"},
}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


class Person:
    """Uses the page by finger or by mouse, and counts the taps and drags."""

    def __init__(self, page, by_touch, folder):
        self.page, self.by_touch, self.folder, self.gestures = page, by_touch, folder, 0

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str)).filter(visible=True).last

    def tap(self, target):
        target = self.button(target) if isinstance(target, str | re.Pattern) else target
        self.gestures += 1
        (target.tap if self.by_touch else target.click)()

    def _on_picture(self, x, y):
        box = self.page.locator("canvas#canvas").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def tap_picture(self, x, y):
        self.gestures += 1
        (self.page.touchscreen.tap if self.by_touch else self.page.mouse.click)(*self._on_picture(x, y))

    def drag(self, start, end):
        self.gestures += 1
        points = [
            self._on_picture(*(a + (b - a) * step / 4 for a, b in zip(start, end, strict=True))) for step in range(5)
        ]
        if self.by_touch:
            session = self.page.context.new_cdp_session(self.page)
            for kind, (x, y) in zip(["touchStart", *["touchMove"] * 4], points, strict=True):
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
            session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.page.mouse.move(*points[0])
            self.page.mouse.down()
            self.page.mouse.move(*points[-1], steps=4)
            self.page.mouse.up()

    def name_it(self, label, verb="Teach"):
        field = self.page.get_by_role("combobox", name="Name", exact=True)
        if not field.evaluate("field => field === document.activeElement"):
            self.tap(field)
        self.page.keyboard.type(label)
        self.tap(verb)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def screenshot(self, name):
        assert self.page.evaluate("document.documentElement.scrollWidth") == self.page.viewport_size["width"]
        self.page.screenshot(path=self.folder / f"{name}.png")


@pytest.fixture
def person(browser, request, tmp_path):
    """On a laptop, unless the test says otherwise. The page may raise no error, and use no other server."""
    screen, faults = getattr(request, "param", "laptop"), []
    with browser.new_context(**SCREENS[screen]) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))
        yield Person(page, screen == "phone", tmp_path)
    assert not faults


@pytest.fixture(scope="module")
def belt(data, ffmpeg):
    """The frames of a real belt at 15 a second, and what is known of them."""
    folder = data / "rigs" / "plugs"
    with open_feed(Source(folder / "video.mp4"), pytest.fail) as feed:
        frames = [jpeg(shrunk(capture.picture, 640)) for capture in itertools.islice(feed, 0, None, 6)]
    return frames, json.loads((folder / "truth.json").read_text())


@pytest.mark.parametrize("person", SCREENS, indirect=True)
def test_an_empty_folder_becomes_a_counted_labelled_belt_in_ten_taps_and_drags(person, belt, tmp_path):
    """The test is the camera, and stops the belt for each tap, so that a slow machine aims as well as a fast one."""
    (frames, truth), page = belt, person.page
    with Served(tmp_path / "belt.msgpack", "--source", "-", "--every-frame", "--timeout", 600) as served:
        served.show(frames[truth["empty"] // 6])
        page.goto(served.link)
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
        person.tap("Save")
        person.sees("Crossed the line")
        assert served.get("gallery")["line"] == pytest.approx([0.53, 0, 0.53, 1], abs=0.005)
        served.play(frames)
        expect(page.locator("#counts li")).to_have_text(["1cone", "3plug"])
        person.screenshot("counted")
    assert person.gestures <= 10


@pytest.mark.parametrize("person", ["phone"], indirect=True)
def test_a_doubt_is_named_with_a_tap_and_a_held_button_teaches(person, tmp_path):
    page = person.page
    with Served(tmp_path / "rig.msgpack", "--source", "-", "--timeout", 600) as served:
        served.post("scene", shot(None))
        served.post("teach", shot(1), label="nut")
        served.show(shot(2))
        page.goto(served.link)
        person.tap(page.get_by_role("tab", name="Review"))
        person.tap("Show the nearest entries")
        expect(page.locator("#nearest li")).to_contain_text(["nut"])
        person.tap("Close")
        person.screenshot("review")
        person.tap("nut")
        person.sees("Nothing is waiting")
        assert served.labels() == {"nut": 2}

        person.tap(page.get_by_role("tab", name="Teach"))
        served.show(shot(None))
        person.sees("Nothing there")
        served.show(shot(3))
        expect(page.locator(".box")).to_be_visible()
        page.get_by_label("Teach by name").fill("bolt")
        person.button("Hold to teach").hover()
        page.mouse.down()
        person.sees("1 view…")
        served.show(shot(3, 1))
        person.sees("2 views…")
        page.mouse.up()
        person.sees("Taught 2 views of bolt")
        person.tap(page.locator("#toast").get_by_text("Undo"))
        person.sees("Undid teaching bolt")
        assert served.labels() == {"nut": 2}


def photo(seed, view):
    return {"name": f"{seed}-{view}.jpg", "mimeType": "image/jpeg", "buffer": jpeg(scene(seed, view))}


def test_with_no_camera_photos_are_taught_tried_and_put_in_order_and_labels_stay_text(person, tmp_path):
    page, markup = person.page, "<img src=x id=markup> & 'more'"
    with Served(tmp_path / "new.msgpack") as served:
        page.goto(served.link)
        person.sees("Teach it with photos")
        person.screenshot("empty")
        with page.expect_file_chooser() as chooser:
            person.tap("Add photos")
        chooser.value.set_files([photo(1, 0), photo(1, 1), photo(1, 2), {**photo(1, 3), "buffer": b"text"}])
        person.name_it(markup)
        person.sees(f"Taught 3 photos of {markup}. 1 left out. 1-3.jpg")
        drop = """bytes => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }"""
        page.evaluate(drop, list(photo(1, 7)["buffer"]))
        person.tap(re.compile(f"^{markup} \\d+%"))
        expect(page.locator("#nearest img")).to_have_count(3)
        person.screenshot("nearest")
        person.tap("Close")

        person.tap(page.get_by_role("tab", name="Gallery"))
        person.tap(re.compile("3 pictures"))
        person.tap(f"{markup}/1-0.jpg")
        person.screenshot("pictures")
        person.tap("Move 1")
        person.name_it("moved", "Move")
        person.sees("Moved 1 picture")
        assert not page.locator("#markup").count()
        person.tap("Rename")
        person.name_it("renamed", "Rename")
        expect(page.get_by_role("heading", name="renamed")).to_be_visible()
        person.tap("Remove all")
        person.sees("1 label, 1 picture")
        page.keyboard.press("Control+z")
        person.sees("2 labels, 3 pictures")

        person.tap(page.get_by_role("tab", name="Settings"))
        page.get_by_label("Least confidence").press("End")
        wait_until(lambda: served.get("gallery")["min_confidence"] == 1)
        with page.expect_download() as download:
            person.tap(page.get_by_role("link", name="Without pictures"))
        assert download.value.suggested_filename == "new-no-pictures.msgpack"
        assert Gallery.open(download.value.path()).labels == {"moved": 1, "renamed": 2}


def test_it_works_by_keyboard_with_a_token_and_shows_a_lost_camera_and_server(person, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    page, arguments = person.page, (tmp_path / "rig.msgpack", "--allow-host", "belt.example")

    def press(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    with Served(*arguments, "--source", "-", "--timeout", 600) as served:
        served.headers = {"Authorization": f"Bearer {served.link.partition('=')[2]}"}
        served.show(shot(None))
        page.goto(served.link)
        expect(person.button("Crop")).to_be_enabled()
        assert "token" not in page.url
        press("Crop")
        for key in "Shift+ArrowLeft", "Shift+ArrowUp", "Tab", "Shift+ArrowLeft", "Shift+ArrowUp", "Enter":
            page.keyboard.press(key)
        person.sees("Saved the crop")
        assert served.get("gallery")["crop"] == [0, 0, 0.85, 0.85]
        press("Capture empty scene")
        person.sees("Tap a thing to name it")
        served.show(shot(1))
        person.sees("Name it")
        press("Name it")
        person.sees("What is this?")
        page.keyboard.type("nut\n")
        person.sees("Taught nut.")
        served.unplug()
        person.sees("Camera lost")
        expect(person.button("Hold to teach")).to_be_disabled()
        person.screenshot("camera-lost")
    person.sees("Server lost")
    with Served(*arguments, port=served.port):
        person.sees("No camera")
