import json

import numpy as np
from playwright.sync_api import expect

from tests.edge.web.person import on
from tests.edge.web.served import Served


@on("phone", "keyboard")
def test_a_row_of_bays_is_drawn_copied_taught_and_named_in_another_photo(person, data, tmp_path):
    truth, frames = json.loads((data / "parking/truth.json").read_text()), data / "parking/frames"
    taught, asked = "2013-04-15_07_15_01.jpg", "2013-04-15_07_10_01.jpg"
    bays = {"bay1": "bay1", "bay2": "bay2", "bay3": "bay4", "bay4": "bay14"}
    with Served(tmp_path / "park.msgpack") as served:
        person.starts(served, "zones")
        person.drops(frames / taught)
        person.tap("Draw zones")
        for name, bay in bays.items():
            corners = np.array(truth["zones"][bay])
            inset = np.ptp(corners, axis=0) / 10
            person.drag(corners.min(0) + inset, corners.max(0) - inset)
            person.name_it(name, "Add")
        person.tap("Copy along")
        person.screenshot("drawing")
        expect(person.page.locator("#items .corners")).to_have_count(5)
        person.tap("Remove")
        person.tap("Save")
        person.sees("bay1 to bay4 (4 alike)")
        person.tap("Teach several")
        for bay in bays.values():
            if truth["frames"][taught][bay] == "taken":
                person.tap_picture(*np.mean(truth["zones"][bay], 0))
        person.tap("Name their state")
        person.name_it("taken")
        person.sees("Tap every zone")
        person.tap("Choose the rest")
        person.screenshot("choosing")
        person.tap("Name their state")
        person.name_it("free")
        person.sees("(4 alike): ")
        for frame in taught, asked:
            person.drops(frames / frame)
            states = [f"{name}: {truth['frames'][frame][bay]}" for name, bay in bays.items()]
            for state in states:
                expect(person.button(state)).to_be_visible()
        person.screenshot("states")
