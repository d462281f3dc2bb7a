import io
import re

import pytest
from playwright.sync_api import expect

from edge import Gallery
from tests.edge.trays import tray
from tests.edge.web.person import on
from tests.edge.web.served import Served

PILLS = {"count": 6, "radii": (17, 17)}


def photo(seed, **options):
    file, (image, marks) = io.BytesIO(), tray(seed, **PILLS | options)
    image.save(file, "JPEG", quality=92)
    return (f"tray {seed}.jpg", file.getvalue()), marks


@on("phone", "keyboard")
def test_taps_teach_it_and_the_next_photo_needs_only_correcting(person, tmp_path):
    (first, marks), (second, _), (third, _) = photo(0), photo(1), photo(2, count=11)
    items = person.page.locator("#items .box")
    with Served(path := tmp_path / "pills.msgpack") as served:
        person.starts(served, "detector")
        person.drops(first, second)
        person.sees("Tap the middle of every thing")
        for number, (_, x, y, _, _) in enumerate(marks, 1):
            person.tap_picture(x, y)
            if number == 1:
                person.name_it("pill", "Mark")
            expect(items).to_have_count(number)
        person.screenshot("marking")
        person.tap("Learn")
        person.sees("Learned from 6 marks.")
        person.sees(re.compile(r"^6 pill\. Tap what is missing.*it\.$"))
        person.screenshot("proposed")
        person.tap("Learn")
        person.sees("It has 2 pictures")
        person.drops(third)
        person.sees("11 counted")
        person.screenshot("counted")
    widths = [mark.width for mark in Gallery.open(path).stored.marks_by_picture()["tray 0.jpg"]]
    assert widths == pytest.approx([34 / 320] * 6, rel=0.2)


@on("phone")
def test_real_marbles_are_counted_after_one_photo_is_tapped(person, data, tmp_path):
    taught, asked = data / "counting/marbles/teach/01.jpg", data / "counting/marbles/queries/00.jpg"
    with Served(tmp_path / "marbles.msgpack") as served:
        person.starts(served, "detector")
        person.drops(taught)
        person.sees("Tap the middle of every thing")
        for number, line in enumerate(taught.with_suffix(".txt").read_text().splitlines(), 1):
            person.tap_picture(*map(float, line.split()[1:3]))
            if number == 1:
                person.name_it("marble", "Mark")
            expect(person.page.locator("#items .box")).to_have_count(number)
        person.screenshot("marking")
        person.tap("Learn")
        person.sees("Show it another picture")
        person.drops(asked)
        count = len(asked.with_suffix(".txt").read_text().splitlines())
        expect(person.page.locator("#banner")).to_have_text(f"{count} counted")
        person.screenshot("counted")


def test_marks_are_edited_later_from_the_gallery(person, tmp_path):
    (name, content), marks = photo(0)
    Gallery.create(path := tmp_path / "pills.msgpack", method="detector").add(content, name=name, marks=marks)
    label, x, y, _, _ = marks[-1]
    with Served(path) as served:
        person.page.goto(served.link)
        person.opens("Gallery")
        person.screenshot("gallery")
        person.tap(re.compile(label))
        person.tap(name)
        person.tap("Edit marks")
        person.sees("Tap what is missing")
        person.tap_picture(x, y)
        person.tap("Learn")
        person.sees("Learned from 5 marks.")
    assert (Gallery.open(path).info()["marks"], list(Gallery.open(path).names)) == (5, [name])
