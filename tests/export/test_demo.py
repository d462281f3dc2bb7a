import shlex

import pytest
from PIL import Image

from edge import Gallery
from export.demo.bays import BAYS, TAKEN_LATER
from export.demo.belt import PASSING, TAUGHT
from export.demo.photos import STORED, UNTAUGHT
from tests.support import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("the demo")
    result = run("edge-export", "demo", "--folder", folder)
    assert result.returncode == 0, result.stderr
    return folder, result.stdout.splitlines()


def test_it_names_its_queries_on_the_compact_region_export_and_draws_them(demo):
    folder, lines = demo
    rows = [line.split() for line in lines]
    answers = {row[0].removesuffix(".jpg"): row[1] for row in rows if len(row) == 2 and row[0].endswith(".jpg")}
    assert answers == {name: name for name in STORED} | {UNTAUGHT: "(unknown)"}
    assert any("a nominal 6.48 multiplications a block" in line for line in lines)
    with Image.open(folder / "sheet.png") as sheet:
        assert sheet.height > 160 * len(answers)


def test_it_counts_the_belts_parts_in_order_and_rejects_the_untaught_one(demo):
    crossed = [line.split("\t")[1] for line in demo[1] if "\tcross\t" in line]
    assert crossed == [kind if kind in TAUGHT else "(unknown)" for kind in PASSING]


def test_it_finds_the_two_cards_that_lie_on_the_table(demo):
    things = Gallery.open(demo[0] / "cards.msgpack").search(demo[0] / "table.jpg").objects
    assert [thing.label for thing in things] == ["coffee", "astronaut"]


def test_it_counts_every_pill_of_each_kind(demo):
    at = next(at for at, line in enumerate(demo[1]) if line.startswith("The tray has"))
    *_, pink, white = demo[1][at - 1].split(",")
    assert demo[1][at] == f"The tray has {pink} pink and {white} white pills."


def test_it_names_every_bay_of_a_later_picture(demo):
    states = [line.strip() for line in demo[1] if line.startswith("      bay")]
    assert states == [f"{bay}: {'taken' if bay in TAKEN_LATER else 'free'}" for bay in BAYS]


def test_it_passes_the_good_board_and_boxes_the_missing_part(demo):
    boards = Gallery.open(demo[0] / "boards.msgpack")
    sound, faulty = (boards.search(demo[0] / f"board-{letter}.jpg") for letter in "ab")
    left, top, right, bottom = faulty.defects[0]
    assert (
        (sound.label, faulty.label) == ("good", "defect") and left < 0.76 < right < left + 0.25 and top < 0.5 < bottom
    )


def test_it_ends_with_the_command_that_serves_the_belt(demo):
    folder, lines = demo
    assert shlex.split(lines[-1])[1:5] == ["serve", f"{folder}/parts.msgpack", "--source", f"{folder}/belt.mjpeg"]
