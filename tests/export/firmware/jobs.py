"""A small gallery for each job that ranks no entries of its own, and frames to ask it about."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from edge import Frame, Gallery
from tests.edge import parts
from tests.edge.trays import tray
from tests.edge.yard import taught_yard, yard

_FOLDER = tempfile.TemporaryDirectory(prefix="edge-vq-jobs-")


def _zones(path):
    return taught_yard(path), [yard("open", ["lamp3"], 9), yard(shot=8, turn=3, shift=(20, -10))]


def _detector(path):
    gallery = Gallery.create(path, method="detector")
    for seed in range(2):
        image, marks = tray(seed)
        gallery.add(image, name=f"{seed}.png", marks=marks)
    return gallery, [tray(7)[0], tray(8, 5)[0].resize((160, 120)), tray(9, 0)[0]]


def _inspection(path):
    return parts.inspector(map(parts.part, range(8))), [parts.part(20), parts.part(21, flaw=90)]


def _belt(path):
    gallery = parts.inspector(map(parts.on_belt, range(8)), parts.scene(99))
    return gallery, [parts.on_belt(20), parts.on_belt(21, flaw=120), parts.scene(98)]


JOBS = {"zones": _zones, "detector": _detector, "inspection": _inspection, "inspection of a belt": _belt}


@functools.cache
def job(name):
    """The gallery, which must not be changed, and its RGB frames."""
    gallery, pictures = JOBS[name](Path(_FOLDER.name, f"{name}.msgpack"))
    return gallery, [Frame.from_rgb(np.asarray(picture)) for picture in pictures]
