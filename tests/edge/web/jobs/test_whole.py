import re

from playwright.sync_api import expect

from edge import Gallery
from edge.errors import stop
from edge.imaging.folders import OTHER, Photo
from edge.teaching.enrolment import enrol
from tests.edge.footage import jpeg
from tests.edge.web.person import on
from tests.edge.web.served import Served
from tests.support import scene

CAMERA = "--source", "-", "--timeout", 600


@on("phone", "keyboard")
def test_five_photos_of_each_kind_name_a_new_one(person, data, tmp_path):
    kinds = sorted((data / "toys" / "gallery").iterdir())[:12:6]
    with Served(tmp_path / "new.msgpack") as served:
        person.page.goto(served.link)
        person.sees("What should the camera do?")
        person.screenshot("question")
        person.starts(served, "whole")
        for kind, step in zip(kinds, ["Teach the first thing", "Teach another"], strict=True):
            person.sees(step)
            person.chooses(person.page.locator("#guide").get_by_text("Add photos"), *sorted(kind.iterdir())[:5])
            person.name_it(kind.name)
            person.sees(f"Taught 5 photos of {kind.name}.")
        person.sees("Try it")
        person.drops(min((data / "toys" / "queries" / kinds[1].name).iterdir()))
        expect(person.page.locator("#banner")).to_have_text(re.compile(f"^{kinds[1].name} \\d+%"))
        person.screenshot("named")
    assert person.gestures <= 8


@on("phone")
def test_the_gallery_says_what_is_confused_and_a_doubt_is_taught_as_not_this(person, tmp_path):
    path = str(tmp_path / "g.msgpack")
    views = [
        (label, seed, view) for view in range(20) for label, seed in ((("nut", "washer")[view % 2], 0), ("bolt", 1))
    ]
    enrol(path, [Photo(f"{label}/{view}", scene(seed, view)) for label, seed, view in views], stop)
    with Served(path, *CAMERA) as served:
        served.show(jpeg(scene(7)))
        person.page.goto(served.link)
        person.opens("Review")
        person.screenshot("not-this")
        person.tap("Not this")
        person.sees("Taught 1 view to stay unknown.")
        person.opens("Gallery")
        person.sees("nut and washer are confused; show more of both.")
        person.sees("20 of 20 right")
        person.screenshot("advice")
    assert Gallery.open(path).search(scene(7, 1)).matches[0].label == OTHER
