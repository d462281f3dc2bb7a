"""Browsers. With --basetemp, the screenshots can be looked at afterwards."""

import functools
import os
import shutil

import pytest

PHONE, LAPTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 760}
SCREENS = {
    "phone": ("chromium", {"viewport": PHONE, "has_touch": True, "is_mobile": True}),
    "laptop": ("chromium", {"viewport": LAPTOP, "color_scheme": "dark"}),
    "keyboard": ("chromium", {"viewport": LAPTOP}),
    "firefox": ("firefox-esr", {"viewport": LAPTOP}),
}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def installed(program):
    if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


@pytest.fixture(scope="package")
def browsers():
    """Starts the system's own browser of that name, the first time that it is asked for."""
    from playwright.sync_api import sync_playwright  # the tests of the API also run where it is not installed

    @functools.cache
    def browser(name):
        if name == "chromium":
            return playwright.chromium.launch(executable_path=installed(name), args=OFFLINE)
        return playwright.firefox.launch(channel="moz-firefox", executable_path=installed(name))

    with sync_playwright() as playwright:
        yield browser


@pytest.fixture
def person(browsers, request, tmp_path):
    """On a laptop, unless the test names others of SCREENS. The page may raise no error, and use no other server."""
    from tests.edge.web.person import Person

    screen = getattr(request, "param", "laptop")
    name, options = SCREENS[screen]
    with browsers(name).new_context(**options) as context:
        person = Person(context, screen, tmp_path, [])
        yield person
    assert not person.faults
