import json
import os
import shutil
import subprocess

import pytest
from PIL import Image

from edge.engine import backend
from tests.support import assert_refused, command, run, save_scenes, scene


def lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_pi_alone_teaches_names_and_forgets(tmp_path):
    photos, gallery = save_scenes(tmp_path, range(3), range(3)), tmp_path / "new.msgpack"
    assert run("edge-query", "add", gallery, "--label", "cup", *photos.glob("thing0/[01].jpg")).returncode == 0
    assert run("edge-query", "add", gallery, photos / "thing1/0.jpg", "--label", "box").stdout == "added box/0.jpg\n"
    queries = [photos / f"thing{seed}/2.jpg" for seed in range(3)]
    answers = lines(run("edge-query", "search", gallery, *queries, "-k", 2, "--json"))
    assert [(a["query"], a["known"], a["label"]) for a in answers] == [
        (str(queries[0]), True, "cup"),
        (str(queries[1]), True, "box"),
        (str(queries[2]), False, None),
    ]
    assert [list(match) for match in answers[2]["matches"]] == [["name", "label", "distance"]] * 2
    assert lines(run("edge-query", "search", gallery, queries[2], "--threshold", 10**9, "--json"))[0]["known"]
    assert run("edge-query", "remove", gallery, "--label", "cup").returncode == 0
    (info,) = lines(run("edge-query", "info", gallery, "--json", "--names"))
    expected = {"method": "signature", "images": 1, "labels": 1, "bytes": gallery.stat().st_size, "format_version": 3}
    assert info | expected | {"kernels": backend.name, "names": ["box/0.jpg"]} == info


def test_kernels_that_do_not_exist_are_refused(things):
    for name in "numpy", "gpu":
        assert_refused(run("edge-query", "info", things, env=os.environ | {"EDGE_KERNELS": name}), name, status=2)


def test_a_bad_query_is_named_and_the_rest_are_answered(things, taught_once, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"no photo")
    good = taught_once / "photos/thing1"
    result = run("edge-query", "search", things, tmp_path / "broken.jpg", tmp_path / "absent.jpg", good, "--json")
    assert result.returncode == 1
    assert [json.loads(line)["label"] for line in result.stdout.splitlines()] == ["thing1"] * 3
    assert len(result.stderr.splitlines()) == 2
    assert "broken.jpg" in result.stderr and "absent.jpg" in result.stderr


def test_what_is_no_gallery_gets_one_line(taught_once, tmp_path):
    photo = taught_once / "photos/thing0/0.jpg"
    for path in (tmp_path / "absent.msgpack", tmp_path, photo):
        assert_refused(run("edge-query", "search", path, photo), path)
    assert_refused(run("edge-query", "add", tmp_path / "typo.jpg", photo), "typo.jpg", ".msgpack", status=2)
    assert_refused(run("edge-query", "add", tmp_path / "g.onnx", photo), "convert again")
    assert_refused(run("edge-query", "add", tmp_path / "no/folder.msgpack", photo), "folder.msgpack")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("words", [["-k", "0"], ["-k", "ten"], ["--crop", "0,0,2,1"], ["--crop", "a"], ["--fast"]])
def test_an_impossible_option_is_wrong_usage(words):
    assert_refused(run("edge-query", "search", "g.msgpack", "a.jpg", *words), *words, status=2)


def test_control_characters_never_reach_the_terminal(things, tmp_path):
    photo = tmp_path / "bell\x07\x1b[2J\x9b.png"
    scene(7).save(photo)
    for words in (
        ["add", photo, "--label", "x\x1b]0;\x7f"],
        ["search", photo],
        ["search", photo, "--json"],
        ["add", photo],
        ["info", "--names"],
    ):
        result = run("edge-query", words[0], things, *words[1:])
        assert "bell" in result.stdout + result.stderr
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_a_name_is_removed_as_it_was_printed(things, tmp_path):
    photos = [tmp_path / "Screenshot 9.41\u202fAM.png", tmp_path / "tab\t.png"]
    for seed, photo in enumerate(photos, 7):
        scene(seed).save(photo)
    printed = run("edge-query", "add", things, *photos).stdout.replace("added ", "").split("\n")[:2]
    assert printed == [photos[0].name, "tab\\t.png"]
    assert run("edge-query", "remove", things, *printed).stdout.count("removed") == 2
    run("edge-query", "add", things, photos[0], "--label", "two\nlines")
    assert run("edge-query", "remove", things, "--label", "two\\nlines").returncode == 0


def test_a_name_that_the_locale_cannot_spell_is_printed_as_escapes(things, tmp_path):
    scene(7).save(tmp_path / "a.png")
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    result = run("edge-query", "add", things, tmp_path / "a.png", "--label", "猫", env=latin)
    assert (result.returncode, result.stdout) == (0, "added \\u732b/a.png\n")


def test_a_second_label_is_refused_not_put_in_place_of_the_first(things, taught_once):
    before = os.stat(things).st_mtime_ns
    first, second = (taught_once / f"photos/thing{seed}/0.jpg" for seed in range(2))
    assert_refused(run("edge-query", "add", things, "--label", "a", first, "--label", "b", second), "once", status=2)
    assert_refused(run("edge-query", "remove", things, "--label", "thing0", "--label", "thing1"), "once", status=2)
    assert os.stat(things).st_mtime_ns == before


def test_a_closed_pipe_ends_quietly(things, taught_once):
    words = command("edge-query", "search", things, taught_once / "photos")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_duplicates_groups_copies_and_changes_nothing(things, tmp_path):
    scene(0, 0).resize((160, 120)).save(tmp_path / "small.jpg", quality=60)
    scene(7).save(tmp_path / "alone.jpg")
    run("edge-query", "remove", things, *(f"thing{seed}/{view}.jpg" for seed in range(3) for view in (1, 2)))
    run("edge-query", "add", things, tmp_path / "small.jpg", tmp_path / "alone.jpg")
    before = os.stat(things).st_mtime_ns
    (group,) = lines(run("edge-query", "duplicates", things, "--json"))
    assert group["names"] == ["thing0/0.jpg", "small.jpg"]
    assert os.stat(things).st_mtime_ns == before


def test_a_sheet_shows_the_query_and_its_matches_and_never_replaces_a_photo(things, tmp_path):
    query, sheet = tmp_path / '<b>&"é.png', tmp_path / "sheet.png"
    Image.new("RGB", (50, 50), (200, 0, 0)).resize((400, 400)).save(query)
    run("edge-query", "add", things, query)
    for _ in range(2):
        assert run("edge-query", "search", things, query, "-k", 3, "--sheet", sheet).returncode == 0
    with Image.open(sheet) as image:
        assert [image.getpixel((x, 80)) for x in (80, 270)] == [pytest.approx((200, 0, 0), abs=4)] * 2
    shutil.copy(query, sheet)
    assert_refused(run("edge-query", "search", things, query, "--sheet", sheet), "left alone")
    assert sheet.read_bytes() == query.read_bytes()
