import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from edge.imaging.folders import Photo, find_photos
from edge.teaching.enrolment import enrol
from tests.support import save_scenes, scene


@pytest.fixture(scope="session")
def taught_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    photos = save_scenes(folder / "photos", seeds=range(3), views=range(3))
    enrol(str(folder / "things.msgpack"), [Photo(*found) for found in find_photos([photos], pytest.fail)], pytest.fail)
    return folder


@pytest.fixture
def things(taught_once, tmp_path):
    """A gallery of the test's own, taught `thing<0 to 2>/<0 to 2>.jpg` on the built-in model."""
    return str(shutil.copy(taught_once / "things.msgpack", tmp_path))


@pytest.fixture
def gallery(things):
    return Path(things)


class StandIn:
    """The controls of the stand-in camera."""

    def __init__(self, folder):
        self.folder = folder
        self.source = f"picamera:{100 + os.getpid() % 900}"  # a number that no other watch on this machine has
        self.set()
        self.show(scene(0))

    def set(self, **settings):
        (self.folder / "settings.json").write_text(json.dumps(settings))

    def show(self, image):
        image.save(self.folder / "next.png", compress_level=0)
        (self.folder / "next.png").replace(self.folder / "scene.png")

    def asked(self):
        """The last value of everything that the camera was told."""
        calls = map(json.loads, (self.folder / "log.jsonl").read_text().splitlines())
        return {name: value for call in calls for name, value in call.items()}


@pytest.fixture
def camera(tmp_path_factory, monkeypatch):
    """Puts the stand-in for Picamera2 in the way of this process and its children."""
    folder, modules = tmp_path_factory.mktemp("camera"), str(Path(__file__).parent / "sources" / "stand_in")
    monkeypatch.setenv("STAND_IN", str(folder))
    monkeypatch.setenv("PYTHONPATH", modules, prepend=os.pathsep)
    monkeypatch.syspath_prepend(modules)
    yield StandIn(folder)
    sys.modules.pop("picamera2", None)
