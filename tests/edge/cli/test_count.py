import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from edge import Gallery
from edge.cli import main
from tests.edge.trays import marked_folder, tray
from tests.support import assert_refused, rig_shot, run


@pytest.fixture(scope="module")
def pills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("count")
    marked = marked_folder(folder / "marked")
    (marked / "classes.txt").write_text("pill\n=washer, M6\n")
    assert main(["add", str(folder / "pills.msgpack"), str(marked), "--method", "detector"]) == 0
    return folder / "pills.msgpack"


def counted(capsys, *arguments):
    capsys.readouterr()
    status = main(["count", *map(str, arguments)])
    return status, list(csv.reader(capsys.readouterr().out.splitlines()))


def test_each_picture_gets_a_row_and_each_label_a_column(pills, tmp_path, capsys):
    (image, marks), full, empty = tray(10, 20), tmp_path / "a, full.png", tmp_path / "b.png"
    image.save(full)
    tray(11, 0)[0].save(empty)
    (tmp_path / "c.jpg").write_bytes(b"cut")
    truth = Counter(mark[0] for mark in marks)
    rows = [["picture", "'=washer, M6", "pill"], [str(full), str(truth["washer"]), str(truth["pill"])]]
    assert counted(capsys, pills, tmp_path) == (1, [*rows, [str(empty), "0", "0"]])


def test_a_sheet_marks_each_thing_and_overwrites_no_photo(pills, tmp_path, capsys):
    image, marks = tray(10)
    image.save(photo := tmp_path / "tray.png")
    for _ in range(2):
        assert counted(capsys, pills, photo, "--sheet", tmp_path / "sheet.png")[0] == 0
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))[-608:-8, 8:-8]
    for label, x, y, _, _ in marks:
        middle = sheet[round(y * 600) - 6 : round(y * 600) + 6, round(x * 800) - 8 : round(x * 800) + 8]
        assert (middle == ((23, 117, 58) if label == "pill" else (11, 92, 173))).all(2).sum() > 20
    assert_refused(run("edge-query", "count", pills, photo, "--sheet", photo), "left alone")


def test_objects_on_an_empty_scene_are_counted_but_a_whole_picture_is_not(tmp_path, capsys):
    gallery = Gallery.create(tmp_path / "rig.msgpack")
    Image.fromarray(rig_shot(1, 0)).save(photo := tmp_path / "part.png")
    assert main(["count", gallery.path, str(photo)]) == 1
    gallery.add(rig_shot(None, 0), background=True)
    gallery.add(photo, "part")
    assert counted(capsys, gallery.path, photo) == (0, [["picture", "part", "(unknown)"], [str(photo), "1", "0"]])


def test_a_bad_line_changes_nothing(pills, tmp_path):
    gallery, more = shutil.copy(pills, tmp_path), marked_folder(tmp_path / "more", (5, 6))
    (more / "6.txt").write_text("0 0.5 0.5 0.1 0.1\n0 0.5\n")
    assert_refused(run("edge-query", "add", gallery, more), more / "6.txt", "line 2")
    assert (tmp_path / "pills.msgpack").read_bytes() == pills.read_bytes()


def test_things_that_touch_are_tracked_and_counted_across_a_line(pills, tmp_path):
    belt, marks = tray(10, 24, (640, 240))
    for number, left in enumerate(range(0, 321, 8)):
        belt.crop((left, 0, left + 320, 240)).save(tmp_path / f"{number:03}.jpg", quality=92)
    watched = run("edge-query", "watch", pills, "--source", tmp_path, "--line", "0.5,0,0.5,1", "--json")
    last = json.loads(watched.stdout.splitlines()[-1])
    passing = [160 + margin < x * 640 < 480 - margin for margin in (16, -16) for _, x, *_ in marks]
    assert 8 < sum(passing[:24]) <= sum(last["counts"].values()) <= sum(passing[24:])
