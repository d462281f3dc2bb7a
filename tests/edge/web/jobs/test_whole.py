import re

from playwright.sync_api import expect

from tests.edge.web.person import on
from tests.edge.web.served import Served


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
