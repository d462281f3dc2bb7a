import os
import subprocess

from edge import Gallery
from tests.support import command, save_scenes


def unread(*words):
    """Run edge-query into a pipe whose reader has left, as `head` does, with no buffer to put off the failure."""
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with os.fdopen(writer) as pipe:
        return subprocess.run(command("edge-query", *words), stdout=pipe, stderr=pipe, env=environment).returncode


def test_add_teaches_every_picture_when_nobody_reads_its_messages(things, tmp_path):
    photos = save_scenes(tmp_path / "more", [7], range(2))
    (photos / "thing7/0-cut.jpg").write_bytes(b"\xff\xd8\xff")
    assert unread("add", things, photos) == 1
    assert Gallery.open(things).labels["thing7"] == 2


def test_the_sheet_is_drawn_when_nobody_reads_the_answers(things, taught_once, tmp_path):
    assert unread("search", things, taught_once / "photos", "-k", 1, "--sheet", tmp_path / "sheet.png") == 0
    assert (tmp_path / "sheet.png").stat().st_size


def test_a_search_that_only_prints_stops_when_its_reader_leaves(things, taught_once, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    assert unread("search", things, taught_once / "photos", tmp_path / "cut.jpg") == 0  # it never came to cut.jpg
