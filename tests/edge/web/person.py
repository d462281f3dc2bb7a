"""Someone who uses the page in a browser: by finger, by mouse or by keyboard alone."""

import base64
import math
import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)

DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of files)
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.ondrop({ dataTransfer, preventDefault() {} });
}"""
ITEM_AT = """point => [...document.getElementById("items").children]
    .indexOf(document.elementFromPoint(...point).closest("button.item"))"""


def on(*screens):
    """Run a test with a person at each of these screens: phone, laptop, keyboard or firefox."""
    return pytest.mark.parametrize("person", screens, indirect=True)


def named(file):
    """file: a path, or a name and its bytes."""
    return (file.name, file.read_bytes()) if isinstance(file, Path) else file


class Person:
    """gestures: the taps, drags and drops so far."""

    def __init__(self, context, screen, folder, faults):
        self.screen, self.folder, self.faults, self.gestures, self._last = screen, folder, faults, 0, (0, (0, 0))
        self.page = page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("filechooser", lambda chooser: None)  # Firefox is slow to start catching them
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))

    def in_another_tab(self):
        other = Person(self.page.context, self.screen, self.folder, self.faults)
        other.page.goto(self.page.url)
        return other

    def starts(self, served, job):
        """Open the printed link, and answer the question."""
        self.page.goto(served.link)
        self.sees("What should the camera do?")
        self.tap(self.page.locator(f"[data-job={job}]"))
        expect(self.page.locator("#guide")).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str)).filter(visible=True).last

    def _not_twice(self, point, near):
        """The page takes two quick taps in one place for one."""
        then, where = self._last
        if math.dist(point, where) < near:
            time.sleep(max(then + 0.55 - time.monotonic(), 0))

    def _reach(self, target):
        for _ in range(200):
            if target.evaluate("node => node === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    def tap(self, target):
        """target: a button's name, a pattern for that, or a locator."""
        target = self.button(target) if isinstance(target, str | re.Pattern) else target
        self.gestures += 1
        expect(target).to_be_enabled()
        if self.screen == "keyboard":
            self._reach(target)
            self.page.keyboard.press("Enter")
            return
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self._not_twice(point, 30)
        (target.tap if self.screen == "phone" else target.click)()
        self._last = time.monotonic(), point

    def opens(self, tab):
        target = self.page.get_by_role("tab", name=tab)
        if self.screen != "keyboard":
            self.tap(target)
            return
        self._reach(self.page.get_by_role("tab", selected=True))
        while target.get_attribute("aria-selected") != "true":
            self.page.keyboard.press("ArrowRight")

    def _on_picture(self, x, y):
        canvas = self.page.locator("#canvas")
        canvas.scroll_into_view_if_needed()
        box = canvas.bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def _aim(self, point):
        """Move the keyboard's crosshair there, to within half a hundredth."""
        crosshair = self.page.locator("#crosshair")
        self._reach(crosshair)
        now = crosshair.evaluate("({ style }) => [style.left, style.top].map(parseFloat)")
        for at, wanted, keys in zip(now, point, (("Left", "Right"), ("Up", "Down")), strict=True):
            steps = round(100 * wanted - at)
            for key in [f"Shift+Arrow{keys[steps > 0]}"] * (abs(steps) // 5) + [f"Arrow{keys[steps > 0]}"] * (
                abs(steps) % 5
            ):
                self.page.keyboard.press(key)

    def tap_picture(self, x, y):
        """At fractions of the picture. By keyboard, this uses the item that lies there, or else the crosshair."""
        self.gestures += 1
        point = self._on_picture(x, y)
        if self.screen == "keyboard":
            if (at := self.page.evaluate(ITEM_AT, point)) >= 0:
                self._reach(self.page.locator("#items > *").nth(at))
            else:
                self._aim((x, y))
            self.page.keyboard.press("Enter")
            return
        self._not_twice(point, 8)
        (self.page.touchscreen.tap if self.screen == "phone" else self.page.mouse.click)(*point)
        self._last = time.monotonic(), point

    def drag(self, start, end):
        """Between fractions of the picture. By keyboard it is a drag on the bare picture."""
        self.gestures += 1
        if self.screen == "keyboard":
            for point in start, end:
                self._aim(point)
                self.page.keyboard.press("Space")
            return
        points = [
            self._on_picture(*(a + (b - a) * step / 4 for a, b in zip(start, end, strict=True))) for step in range(5)
        ]
        if self.screen == "phone":
            session = self.page.context.new_cdp_session(self.page)
            for kind, (x, y) in zip(["touchStart", *["touchMove"] * 4], points, strict=True):
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
            session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.page.mouse.move(*points[0])
            self.page.mouse.down()
            self.page.mouse.move(*points[-1], steps=4)
            self.page.mouse.up()

    def drops(self, *files):
        """files: as for `named`."""
        self.gestures += 1
        self.page.evaluate(DROP, [(name, base64.b64encode(content).decode()) for name, content in map(named, files)])

    def drops_folder(self, folder):
        """A real drag from the desktop, which only Chromium can be made to get."""
        self.gestures += 1
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
        for kind in "dragEnter", "dragOver", "drop":
            session.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 200, "data": data})

    def chooses(self, button, *paths):
        """Press a button that opens the file chooser, and choose these."""
        with self.page.expect_file_chooser() as chooser:
            self.tap(button)
        chooser.value.set_files(paths)

    def name_it(self, label, verb="Teach"):
        field = self.page.get_by_role("combobox", name="Name", exact=True)
        if not field.evaluate("field => field === document.activeElement"):
            self.tap(field)
        field.select_text()
        self.page.keyboard.type(label)
        self.tap(self.page.locator("#naming").get_by_role("button", name=verb, exact=True))

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def screenshot(self, name):
        """The page must not be wider than the screen."""
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]
        if self.screen != "firefox":  # there it needs an inline style, which the page forbids
            self.page.screenshot(path=self.folder / f"{name}.png")
