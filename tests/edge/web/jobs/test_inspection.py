import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from edge import Gallery
from tests.edge.footage import wait_until
from tests.edge.parts import inspector, on_belt, part, scene
from tests.edge.web.person import on
from tests.edge.web.served import Served


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


@on("phone", "keyboard")
def test_good_photos_teach_it_to_show_a_flaw_and_a_false_reject_is_corrected(person, tmp_path):
    with Served(tmp_path / "parts.msgpack") as served:
        person.starts(served, "inspection")
        person.drops(*((f"{seed}.jpg", jpeg(part(seed))) for seed in range(12)))
        person.tap(person.page.locator("#asking-yes"))
        person.sees("Show it good parts: 12 of 20")
        person.drops(("new.jpg", jpeg(part(50, flaw=30))))
        expect(person.page.locator("#banner")).to_have_text(re.compile(r"^Defect \d"))
        expect(person.page.locator("#items .image canvas")).to_have_count(1)
        expect(person.page.locator("#items .bad")).to_have_count(1)
        person.screenshot("defect")
        person.tap(person.page.locator("#banner"))
        person.tap("It is good")
        expect(person.page.locator("#banner")).to_have_text(re.compile(r"^Good 0"))
        person.page.locator("#strictness").press("End")
        person.sees(re.compile(r"rejects [1-9]\d+% of the good parts"))
        expect(person.page.locator("#banner")).to_have_text(re.compile(r"^Defect \d"))


def test_parts_that_pass_on_a_belt_are_learned_and_a_reject_waits_in_review(person, tmp_path):
    def passing(x, **changes):
        return jpeg(on_belt(round(100 * x), **{"x": x, "angle": 20, **changes}))

    with Served(tmp_path / "belt.msgpack", "--source", "-", "--timeout", 600) as served:
        served.post("job", {"job": "inspection"})
        served.post("scene", jpeg(scene(0)))
        served.show(passing(0.2))
        person.page.goto(served.link)
        person.tap(person.page.locator("#items button"))
        person.tap("It is good")
        person.tap("Learn the parts that pass")
        served.play([*(passing(x / 100) for x in range(21, 80, 2)), *[jpeg(scene(1))] * 30])
        served.play([passing(x / 100, angle=200) for x in range(20, 80, 2)])
        person.sees(re.compile(r"It has ([5-9]|1\d) pictures"))
        person.tap("Done")
        served.play([jpeg(scene(1))] * 30)
        served.show(passing(0.5, flaw=120))
        expect(person.page.locator("#items button.bad")).to_have_text(re.compile(r"^Defect \d"))
        person.screenshot("belt")
        served.show(jpeg(scene(1)))
        person.opens("Review")
        person.sees("Rejects")
        person.tap("Name it")
        person.tap("It is a defect")
        person.sees("Learned it as a defect.")


def test_a_part_is_taught_as_it_was_shown_though_the_stored_scene_joins_it_to_a_ghost(person, tmp_path):
    """The empty scene held a thing that has gone. The part overlaps its place, which only the watch has forgotten."""
    with Served(tmp_path / "belt.msgpack", "--source", "-", "--timeout", 600) as served:
        served.post("job", {"job": "inspection"})
        served.post("scene", jpeg(on_belt(0, x=0.62, angle=90, colour=(60, 160, 60))))
        served.show(jpeg(scene(1)))
        wait_until(lambda: served.get("state")["empty"])
        served.show(shown := jpeg(on_belt(2, x=0.5, angle=0)))
        person.page.goto(served.link)
        person.tap(person.page.locator("#items button"))
        person.tap("It is good")
        person.sees("Learned it as good.")
    plain = inspector([shown], scene(1)).stored.data.method.window
    assert Gallery.open(tmp_path / "belt.msgpack").stored.data.method.window == pytest.approx(plain, rel=0.05)


@on("phone")
def test_twenty_real_bottles_teach_it_to_tell_a_broken_one_from_a_good_one(person, data, tmp_path):
    folder = data / "inspection" / "bottle"
    with Served(tmp_path / "bottles.msgpack") as served:
        person.starts(served, "inspection")
        person.drops(*sorted((folder / "good").iterdir())[:20])
        person.tap("Teach as good")
        person.sees("Try it")
        for kind, verdict in ("bad", "Defect"), ("good", "Good"):
            person.drops(min((folder / "queries" / kind).iterdir()))
            expect(person.page.locator("#banner")).to_contain_text(verdict)


@on("laptop")
def test_a_dropped_folder_of_any_name_is_asked_about_and_no_photo_takes_the_place_of_one_in_question(person, tmp_path):
    (folder := tmp_path / "brackets").mkdir()
    for seed in range(6):
        (folder / f"{seed}.jpg").write_bytes(jpeg(part(seed)))
    with Served(tmp_path / "parts.msgpack") as served:
        person.starts(served, "inspection")
        person.drops_folder(folder)
        person.tap("Teach as good")
        person.sees("Show it good parts: 6 of 20")
        person.drops(("bad.jpg", jpeg(part(50, flaw=30))))
        person.tap(person.page.locator("#banner").filter(has_text="Defect"))
        person.drops(("good.jpg", jpeg(part(0))))
        person.sees("Finish or cancel what you are doing")
        expect(person.page.locator("#items .bad")).not_to_have_count(0)
