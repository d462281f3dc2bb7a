import json

import numpy as np
import pytest

from edge import Frame, Gallery
from edge.stages import EACH_QUERY, STAGES, CameraBuffer, walk
from tests.support import assert_refused, run, scene


@pytest.fixture
def photo(tmp_path):
    scene(1, 7).save(tmp_path / "photo.jpg")
    return str(tmp_path / "photo.jpg")


def test_the_stages_come_in_order_and_make_up_a_real_search(things, photo):
    gallery, buffer, marks = Gallery.open(things), CameraBuffer.showing(photo, (320, 240)), []
    assert walk(str(things), [buffer, photo], 3, marks.append) == gallery.search(photo, 3)
    assert marks == ["opening", *EACH_QUERY, *EACH_QUERY]
    frame = Frame.from_yuv420(buffer.data, 320, 240)
    assert walk(str(things), [buffer], 3, marks.append) == gallery.search(frame, 3)
    assert np.abs(gallery.thumbnail(frame).astype(int) - gallery.thumbnail(photo)).mean() < 2


def test_bench_times_every_stage(things, photo):
    bench = json.loads(run("edge-query", "bench", things, photo, "--seconds", 0, "--frame", "64x48", "--json").stdout)
    assert [stage["name"] for stage in bench["stages"]] == list(STAGES)
    assert all(0 < stage["ms_low"] <= stage["ms"] <= stage["ms_high"] for stage in bench["stages"])
    assert (bench["frame"], bench["queries"]) == ([64, 48], 5)
    assert "queries a second" in run("edge-query", "bench", things, photo, "--seconds", 0).stdout


def test_bench_names_a_missing_picture(things):
    assert_refused(run("edge-query", "bench", things, "absent.jpg"), "absent.jpg")
