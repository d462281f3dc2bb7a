import pytest

from edge import Gallery
from edge.jobs import STARTED_BY
from edge.sources.capture import CameraSettings, Exposure
from edge.sources.stored_camera import store_camera, stored_camera
from export.build import build
from tests.support import scene


@pytest.mark.parametrize("name", ["again.msgpack", "graph.onnx"])
def test_a_gallery_that_is_made_from_another_keeps_its_camera(tmp_path, name):
    path, settings = tmp_path / "g.msgpack", CameraSettings(Exposure(8333, 2.5, 1.75, 1.5), 0, 50)
    gallery = Gallery.create(path)
    for seed in range(2):
        gallery.add(scene(seed), f"thing{seed}")
    store_camera(str(path), settings)
    build([path], tmp_path / name, "color")
    assert stored_camera(Gallery.open(tmp_path / name)) == settings


@pytest.mark.parametrize("method", STARTED_BY)
def test_a_gallery_of_any_job_keeps_a_locked_camera(tmp_path, method):
    path, settings = tmp_path / "g.msgpack", CameraSettings(Exposure(8333, 2.5, 1.75, 1.5), 0, 50)
    Gallery.create(path, method=method)
    store_camera(str(path), settings)
    assert stored_camera(Gallery.open(path)) == settings
