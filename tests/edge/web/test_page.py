"""What every job shares: the page teaches, removes and undoes only what the person meant."""

import contextlib
import re
import socket
import subprocess

from playwright.sync_api import expect

from edge import Gallery
from tests.edge.footage import jpeg, wait_until
from tests.edge.web.conftest import installed
from tests.edge.web.person import on
from tests.edge.web.served import Served, shot
from tests.support import scene

CAMERA = "--source", "-", "--timeout", 600


def photo(seed, view):
    return f"{seed}-{view}.jpg", jpeg(scene(seed, view))


def teach_rig(served):
    served.post("scene", shot(None))
    served.post("teach", shot(1), label="nut")


@on("phone")
def test_a_doubt_is_named_with_a_tap_and_a_held_button_teaches(person, tmp_path):
    page = person.page
    with Served(tmp_path / "rig.msgpack", *CAMERA) as served:
        teach_rig(served)
        served.show(shot(4))
        page.goto(served.link)
        person.opens("Review")
        person.tap("Show the nearest entries")
        expect(page.locator("#nearest li")).to_contain_text(["nut"])
        person.screenshot("nearest")
        served.post("dismiss")  # the row goes while it is being named
        person.name_it("washer")
        person.sees("Taught 1 view of washer")

        person.opens("Teach")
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
        served.show(shot(None))
        person.sees("Nothing there")
        wait_until(lambda: not served.get("state")["tracks"])
        served.show(shot(5))  # another thing, which the button must not pass to
        expect(page.locator(".box")).to_be_visible()
        page.wait_for_timeout(1000)
        page.mouse.up()
        person.sees("Taught 2 views of bolt")
        person.tap(page.locator("#toast").get_by_text("Undo"))
        person.sees("Undid teaching bolt")
        assert served.labels() == {"nut": 1, "washer": 1}


def test_photos_are_taught_with_every_warning_and_put_in_order_and_labels_stay_text(person, tmp_path):
    page, markup = person.page, "<img src=x id=markup> & 'more'"
    with Served(tmp_path / "new.msgpack") as served:
        person.starts(served, "whole")
        person.drops(photo(1, 0), photo(1, 1), photo(1, 2), ("text.jpg", b"text"), ("empty.jpg", b""))
        person.name_it(markup)
        person.sees(f"Taught 3 photos of {markup}.")
        expect(page.locator("#toast li")).to_contain_text(["empty.jpg is an empty file", "text.jpg is not"])
        person.drops(photo(1, 0), photo(1, 1))
        person.name_it(markup.upper())
        person.sees("differ only in case")
        person.name_it("other")
        expect(page.locator("#toast li").filter(has_text="so it is relabelled")).to_have_count(2)
        person.screenshot("warnings")
        person.tap(page.locator("#toast").get_by_text("Undo"))
        person.sees("Undid teaching other")

        person.opens("Gallery")
        person.tap(re.compile("3 pictures"))
        person.drops(photo(1, 7))  # it is asked about, though a label is open
        person.tap(re.compile(f"^{markup} \\d+%"))
        expect(page.locator("#nearest img")).to_have_count(3)
        person.tap("Close")
        person.opens("Gallery")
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
        person.tap("Remove")
        person.sees("1 label, 1 picture")
        assert page.evaluate("document.activeElement.closest('#gallery') !== null")
        page.keyboard.press("Control+z")
        person.sees("2 labels, 3 pictures")

        person.opens("Settings")
        with page.expect_download() as download:
            person.tap(page.get_by_role("link", name="Without pictures"))
        assert download.value.suggested_filename == "new-no-pictures.msgpack"
        assert Gallery.open(download.value.path()).labels == {"moved": 1, "renamed": 2}


def test_a_dropped_folder_teaches_its_subfolders_as_labels_in_one_step(person, tmp_path):
    for seed, label in enumerate(["nut", "bolt"]):
        (folder := tmp_path / "parts" / label).mkdir(parents=True)
        for name, content in photo(seed, 0), photo(seed, 1), (".DS_Store", b"litter"):
            (folder / name).write_bytes(content)
    with Served(tmp_path / "new.msgpack") as served:
        person.starts(served, "whole")
        person.drops_folder(tmp_path / "parts")
        person.sees("bolt: 2 photos")
        person.tap(person.page.locator("#asking-yes"))
        person.sees("Taught 4 photos of 2 labels.")
        assert served.labels() == {"nut": 2, "bolt": 2}
        assert served.post("undo") == {"undone": "teaching 2 labels"} and served.labels() == {}


@on("laptop", "firefox")
def test_a_double_click_or_another_tab_never_removes_or_undoes_more_than_was_meant(person, gallery):
    with Served(gallery) as served:
        person.page.goto(served.link)
        person.opens("Gallery")
        person.tap(re.compile("^thing0"))
        person.tap("thing0/0.jpg")
        remove = person.button("Remove 1")
        remove.dblclick(delay=100)
        person.sees("Removed 1 picture")
        assert served.labels()["thing0"] == 2 and not person.page.locator("dialog[open]").count()

        person.drops(photo(5, 0), ("text.jpg", b"text"))  # a toast with a warning stays
        person.name_it("new")
        person.sees("Taught 1 photo of new")
        other = person.in_another_tab()
        other.opens("Gallery")
        other.tap(re.compile("^thing0"))
        other.tap("Remove all")
        person.page.bring_to_front()
        served.post("teach", photo(0, 5)[1], label="thing0", name="0.jpg")
        person.tap(person.page.locator("#toast").get_by_text("Undo"))
        person.sees("Nothing was undone")
        picture = served.get("entries", label="thing0")[0]["picture"]
        expect(person.button("thing0/0.jpg").locator("img")).to_have_attribute("src", re.compile(picture))
        other.page.bring_to_front()
        other.tap("Remove")
        other.sees("changed elsewhere")
        other.tap(other.page.locator("#undo"))
        other.sees("That change was not made on this page")
        assert served.labels() == {"new": 1, "thing0": 3, "thing1": 3, "thing2": 3}


def test_the_slider_keeps_every_key_press_and_shows_only_what_is_stored(person, gallery):
    page = person.page
    with Served(gallery) as served:
        served.post("settings", {"min_confidence": 0.5})
        page.goto(served.link)
        person.opens("Settings")
        for _ in range(6):
            page.get_by_label("Least confidence").press("ArrowRight", delay=20)
        wait_until(lambda: page.title() and served.get("gallery")["min_confidence"] == 0.8)
        page.route("**/api/settings*", lambda route: route.abort())
        page.get_by_label("Least confidence").press("End")
        person.sees("The server does not answer")
        expect(page.locator("output")).to_have_text("80%")


def test_a_paused_view_is_never_stored_as_the_empty_scene_and_a_tap_does_not_end_the_guide(person, tmp_path):
    with Served(tmp_path / "rig.msgpack", *CAMERA) as served:
        served.show(shot(1))
        person.starts(served, "objects")
        person.tap("Pause")
        person.tap_picture(0.5, 0.5)
        served.show(shot(None))
        person.tap("Capture empty scene")
        person.sees("Tap a thing to name it")
        assert served.post("search", shot(None, 1))["empty"] and served.post("search", shot(1))["objects"]

        person.tap("Crop")
        person.tap("Save")
        person.sees("is discarded from the empty scene")
        person.tap(person.page.locator("#asking-no"))
        assert served.get("gallery")["crop"] is None


@on("keyboard", "firefox")
def test_a_thing_that_is_named_through_a_restart_is_the_one_that_was_shown(person, tmp_path):
    page, path = person.page, tmp_path / "rig.msgpack"
    with Served(path, *CAMERA) as served:
        served.show(shot(None))
        person.starts(served, "objects")
        assert "token" not in page.url
        person.tap("Crop")
        for key in "Shift+ArrowLeft", "Shift+ArrowUp", "Tab", "Shift+ArrowLeft", "Shift+ArrowUp":
            page.keyboard.press(key)
        person.tap("Save")
        person.sees("Saved the crop")
        assert served.get("gallery")["crop"] == [0, 0, 0.85, 0.85]
        person.tap("Capture empty scene")
        person.sees("Tap a thing to name it")
        served.show(shot(1))
        person.tap("Name it")
        expect(page.locator("#naming")).to_be_visible()
        served.unplug()
        person.sees("Camera lost")
    person.sees("Server lost")
    with Served(path, *CAMERA, port=served.port) as served:
        served.show(shot(4))
        expect(page.locator("#state")).to_have_text("Live")
        person.name_it("nut")
        person.sees("of nut.")
        assert [served.post("search", shot(seed, 1))["label"] for seed in (1, 4)] == ["nut", None]


@contextlib.contextmanager
def nginx(folder, upstream):
    """With its default settings, at /belt/ on a free port of loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; "
        f"{' '.join(f'{kind}_temp_path {kind};' for kind in kinds)} server {{ listen 127.0.0.1:{port}; "
        f"location /belt/ {{ proxy_pass http://127.0.0.1:{upstream}/; }} }} }}"
    )
    with subprocess.Popen([installed("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield f"http://127.0.0.1:{port}/belt/"
        finally:
            process.terminate()


@on("laptop", "firefox")
def test_it_teaches_behind_nginx_and_names_a_photo_that_the_proxy_refuses(person, tmp_path):
    with Served(tmp_path / "new.msgpack") as served, nginx(tmp_path, served.port) as address:
        served.link = f"{address}?token={served.token}"
        person.starts(served, "whole")
        person.drops(photo(1, 0), ("large.jpg", photo(1, 1)[1] + bytes(1 << 20)))
        person.name_it("nut")
        person.sees("Taught 1 photo of nut.")
        person.sees("large.jpg: It is too large for the proxy.")
        person.drops(photo(1, 7))
        expect(person.page.locator("#banner")).to_contain_text("nut")
