import io
import json
import socket

import pytest
from PIL import Image

from edge import Gallery
from edge.sources.stored_camera import stored_camera
from edge.store.atomic import locked
from tests.edge.footage import jpeg, lines, script, wait_until, y4m
from tests.edge.web.served import Served, shot
from tests.support import run, scene


@pytest.fixture(scope="module")
def served(taught_once, tmp_path_factory):
    """With no camera. No test may change it."""
    path = tmp_path_factory.mktemp("api") / "things.msgpack"
    path.write_bytes((taught_once / "things.msgpack").read_bytes())
    with Served(path) as served:
        served.path = path
        yield served


def test_search_answers_as_the_command_does(served, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(jpeg(scene(1, 7)))
    (printed,) = lines(run("edge-query", "search", served.path, photo, "--json", "-k", 2))
    assert served.post("search", photo.read_bytes(), k=2) | {"query": printed["query"]} == printed
    assert printed["label"] == "thing1"


@pytest.mark.parametrize(
    ("path", "body", "query", "words"),
    [
        ("search", None, {}, "Send a picture"),
        ("search", b"not a picture", {}, "The picture"),
        ("search", b"x", {"k": "0"}, "k is a whole number"),
        ("teach", b"x", {}, "A label is"),
        ("teach", b"x", {"label": "two\nlines"}, "A label is"),
        ("teach", b"x", {"label": "a" * 101}, "A label is"),
        ("teach", b"x", {"label": "a", "at": "nan,2"}, "A point"),
        ("teach", None, {"label": "a", "recent": "7"}, "no longer"),
        ("scene", None, {}, "no frame"),
        ("remove", b"[" * 100_000, {}, "JSON object"),
        ("remove", {}, {}, "Say what to remove"),
        ("remove", {"names": "thing0/0.jpg"}, {}, "names is a list"),
        ("remove", {"names": ["\ud800"]}, {}, "names is a list"),
        ("remove", {"names": ["thing0/0.jpg", "absent"]}, {}, "Nothing was removed"),
        ("relabel", {"label": "thing0", "to": 5}, {}, "A label is"),
        ("settings", {"line": [0, 0, 0, 0]}, {}, "two different points"),
        ("settings", {"line": [10**400, 0, 0, 0]}, {}, "line"),
        ("settings", {"crop": {"a": 1}}, {}, "A crop"),
        ("settings", {"min_confidence": "high"}, {}, "from 0 to 1"),
        ("settings", {"threshold": 3}, {}, "JSON object"),
        ("camera", {"locked": True}, {}, "Raspberry Pi"),
        ("remove", {"label": "thing0"}, {"revision": "1"}, "changed elsewhere"),
        ("settings", {"crop": [0, 0, 0.4, 1], "line": [0.5, 0, 0.5, 1]}, {}, "outside the crop"),
        ("job", {"job": "keypoints"}, {}, "keeps its job"),
        ("job", {"job": ["whole"]}, {}, "The jobs are"),
        ("keypoints/cut", {}, {}, "no such request"),
        ("teach", None, {"label": "a", "still": "0"}, "no longer has that picture"),
        ("teach", None, {"batch": "0"}, "no longer has the photos"),
        ("upload", b"x", {"batch": "1", "count": "1"}, "no longer has the photos"),
        ("upload", shot(1), {"batch": "2", "label": "THING0"}, "only in case"),
        ("teach", shot(1), {"label": "(unknown)"}, "cannot be a label"),
        ("undo", None, {}, "nothing to undo"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_its_reason_and_changes_nothing(served, path, body, query, words):
    before = served.path.read_bytes()
    assert words in served.refusal(path, body, **query)
    assert served.path.read_bytes() == before


def test_an_empty_file_is_not_taken_for_the_cameras_frame(served):
    reply = served.ask("POST", "/api/teach", b"", {"Content-Type": "image/jpeg"}, label="nut")
    assert reply.status == 400 and "empty file" in reply.json["error"]


def test_batches_that_overlap_are_one_step_each(gallery):
    with Served(gallery) as served:
        for count in range(6):
            for seed, batch in enumerate("ab", 5):
                served.post("upload", jpeg(scene(seed, count)), batch=batch, count=count, label=batch)
        first, second = (served.post("teach", batch=batch)["step"] for batch in "ab")
        assert "Nothing was undone" in served.refusal("undo", step=first)
        assert [served.post("undo", step=step)["undone"] for step in (second, first)] == ["teaching b", "teaching a"]
        assert served.labels().keys() == {"thing0", "thing1", "thing2"}


@pytest.mark.parametrize("pictures", [0, 1])
def test_a_download_answers_alike_with_or_without_pictures(served, tmp_path, pictures):
    (tmp_path / "copy.msgpack").write_bytes(served.get("download", pictures=pictures))
    copy = Gallery.open(tmp_path / "copy.msgpack")
    assert copy.search(scene(2, 7)) == Gallery.open(served.path).search(scene(2, 7))
    assert len(copy.pictures()) == 9 * pictures


def test_the_loop_outlasts_a_waiting_change_and_a_stalled_client_and_drives_the_outputs(gallery, tmp_path):
    hook = script(tmp_path / "hook", f'echo "$EDGE_LABEL" >> {tmp_path}/heard')
    with Served(gallery, "--source", "-", "--hook", hook) as served:
        served.show(jpeg(scene(5)))
        assert served.get("state")["known"] is False
        with locked(str(gallery)), socket.create_connection(("127.0.0.1", served.port)) as stalled:
            rest = f"token={served.token} HTTP/1.1\r\nHost: localhost\r\n\r\n"
            stalled.sendall((f"POST /api/teach?label=new&{rest}" + f"GET /api/view?{rest}" * 20).encode())
            served.show(jpeg(scene(5)))
            assert "new" not in served.labels()
            facts, _, picture = served.get("view").partition(b"\n")
            assert json.loads(facts)["camera"] == "live" and Image.open(io.BytesIO(picture)).size == (320, 240)
        wait_until(lambda: served.get("state")["label"] == "new")
        wait_until(lambda: (tmp_path / "heard").exists() and (tmp_path / "heard").read_text() == "new\n")
        assert Image.open(io.BytesIO(served.get("snapshot"))).size == (320, 240)
        served.unplug()
        wait_until(lambda: served.get("state") == {"camera": "lost"})
        assert served.post("search", jpeg(scene(5)))["label"] == "new"


def test_a_recording_plays_at_its_own_pace_and_again(gallery, tmp_path):
    (clip := tmp_path / "clip.y4m").write_bytes(y4m([scene(0), scene(1)], "F20:1 C420jpeg XCOLORRANGE=FULL"))
    frames = lines(
        run("edge-query", "serve", gallery, "--source", clip, "--port", 0, "--json", "--frames", 9, "--every-frame")
    )
    assert [frame["label"] for frame in frames] == ["thing0", "thing1"] * 4 + ["thing0"]
    assert frames[-1]["time"] - frames[0]["time"] > 0.1


@pytest.mark.slow
def test_a_lost_source_is_shown_and_opened_again(gallery, tmp_path):
    (clip := tmp_path / "clip.y4m").write_bytes(y4m([scene(1)] * 2))
    with Served(gallery, "--source", clip) as served:
        wait_until(lambda: served.get("state").get("label"))
        clip.rename(tmp_path / "away")
        wait_until(lambda: "clip.y4m" in json.loads(served.get("view").partition(b"\n")[0])["trouble"])
        assert served.get("state") == {"camera": "lost"}
        (tmp_path / "away").rename(clip)
        wait_until(lambda: served.get("state").get("label") == "thing1")


@pytest.mark.slow
def test_locking_the_camera_is_kept_and_undo_leaves_it(tmp_path, camera):
    with Served(path := tmp_path / "new.msgpack", "--source", camera.source) as served:
        wait_until(lambda: served.get("state")["camera"] == "live")
        served.post("teach", shot(1), label="nut")
        served.post("camera", {"locked": True})
        served.post("undo")
        assert camera.asked()["AwbEnable"] is False and stored_camera(Gallery.open(path)).exposure
        served.post("camera", {"locked": False})
        assert camera.asked()["AwbEnable"] is True and not stored_camera(Gallery.open(path)).exposure
