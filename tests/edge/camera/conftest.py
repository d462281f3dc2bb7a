import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import scene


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
    folder, modules = tmp_path_factory.mktemp("camera"), str(Path(__file__).parent / "stand_in")
    monkeypatch.setenv("STAND_IN", str(folder))
    monkeypatch.setenv("PYTHONPATH", modules, prepend=os.pathsep)
    monkeypatch.syspath_prepend(modules)
    yield StandIn(folder)
    sys.modules.pop("picamera2", None)
