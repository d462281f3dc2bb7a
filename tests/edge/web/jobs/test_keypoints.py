import re

from playwright.sync_api import expect

from tests.edge.web.person import on
from tests.edge.web.served import Served


def photo(data, folder, number):
    return min((data / "covers" / folder / f"{number:03}").iterdir()).read_bytes()


@on("phone", "keyboard")
def test_covers_are_named_by_their_files_and_found_in_a_phone_photo(person, data, tmp_path):
    with Served(tmp_path / "books.msgpack") as served:
        person.starts(served, "keypoints")
        person.drops(*((f"Book {number}.jpg", photo(data, "gallery", number)) for number in (1, 2, 3)))
        person.tap(person.page.locator("#asking-yes"))
        person.sees("Taught 3 photos of 3 labels.")
        person.drops(("shelf.jpg", photo(data, "queries", 2)))
        expect(person.page.locator("#items .corners")).to_have_text([re.compile(r"^Book 2 \d+%")])
        person.screenshot("found")
    assert person.gestures <= 4


def test_an_untaught_cover_waits_in_review_and_is_cut_out_of_its_view(person, data, tmp_path):
    with Served(tmp_path / "books.msgpack", "--source", "-", "--timeout", 600) as served:
        served.post("job", {"job": "keypoints"})
        served.post("teach", photo(data, "gallery", 1), label="first")
        served.show(photo(data, "queries", 2))
        person.page.goto(served.link)
        person.opens("Review")
        person.tap("Name it")
        person.sees("Drag tightly")
        person.drag((0.1, 0.1), (0.9, 0.9))
        person.screenshot("cutting")
        person.tap("Name it")
        person.name_it("second")
        expect(person.page.locator("#items .corners")).to_have_text([re.compile(r"^second \d+%")])
        assert served.post("search", photo(data, "gallery", 2))["label"] == "second"
