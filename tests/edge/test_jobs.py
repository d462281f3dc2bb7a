"""A seventh job, which says whether a lamp is lit. This file is its three modules, and no other knows it."""

import dataclasses
import json
import sys

import numpy as np
import pytest
from PIL import Image

from edge import Gallery, jobs, watch
from edge.cli import main
from edge.imaging.images import read_frame
from edge.imaging.kept import kept_picture
from edge.recognition.recogniser import StoredRecogniser
from edge.results import Enrolment, Result
from edge.store.data import GalleryData


@dataclasses.dataclass(frozen=True)
class Lamp:
    parameters: dict
    name, tables = "lamp", {}


def load(name, parameters, tables):
    return Lamp(parameters)


def brightness(frame):
    return int(frame.thumbnail((16, 16))[0].mean())


class recogniser(StoredRecogniser):
    side = 16

    def search(self, frame, question):
        label = "lit" if brightness(frame) > self.data.method.parameters["level"] else "dark"
        return Result(True, label, [], confidence=1.0)


def started(method, crop):
    return GalleryData(Lamp({"level": 0}), [], {}, crop, job="lamp")


def learned(data):
    levels = [brightness(read_frame(jpeg, 16)) for jpeg in data.pictures.values()]
    return dataclasses.replace(data, method=Lamp({"level": sum(levels) // len(levels)}))


def added(change, photos, on_error, lesson):
    old, kept = change.stored.data, {photo.name: kept_picture(photo.picture, None) for photo in photos}
    new = dataclasses.replace(old, names=[*old.names, *kept]).with_pictures(kept)
    return learned(new), Enrolment(list(kept), [])


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(sys.modules, "edge.lamp", sys.modules[__name__])
    monkeypatch.setitem(jobs.JOBS, "lamp", jobs.Job("lamp", "lamp", "lamp", "lamp", has_places=False))
    monkeypatch.setitem(jobs.STARTED_BY, "lamp", "lamp")


def test_a_new_job_is_taught_stored_searched_and_watched_with_no_other_change(registered, tmp_path, capsys):
    path, frames = (
        str(tmp_path / "g.msgpack"),
        {level: np.full((32, 32, 3), level, np.uint8) for level in (40, 120, 160)},
    )
    for level, pixels in frames.items():
        Image.fromarray(pixels).save(tmp_path / f"{level}.png")
    assert main(["add", path, *(str(tmp_path / f"{level}.png") for level in frames), "--method", "lamp"]) == 0
    capsys.readouterr()
    assert main(["search", path, str(tmp_path / "120.png"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["label"] == "lit"

    gallery = Gallery.open(path)
    gallery.remove("40.png")
    assert gallery.search(frames[120]).label == "dark" and gallery.info()["job"] == "lamp"
    watched = watch(path, [frames[160]] * 30, fps=10)
    assert [(event.kind, event.label) for seen in watched for event in seen.events] == [("arrive", "lit")]
