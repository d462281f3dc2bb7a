"""What ships with the runtime: the model on which a gallery starts without a trainer, and the cohort's pictures."""

import functools
import os

import numpy as np
from PIL import Image

from edge.arrays import Bytes
from edge.kernels.signature_features import SIDE
from edge.methods import signature
from edge.store.container import read_sections, reading

GENERAL_PATH = os.path.join(os.path.dirname(signature.__file__), "general.msgpack")


@functools.cache
def general() -> signature.Signature:
    """It has seen no photo. `python -m export.trainers.signature_general` makes its file."""
    with reading(GENERAL_PATH):
        return signature.load("signature", *read_sections(GENERAL_PATH))


def cohort_path(cut_outs: bool) -> str:
    return os.path.join(os.path.dirname(GENERAL_PATH), "cohort-shapes.jpg" if cut_outs else "cohort-scenes.jpg")


def cohort_pictures(cut_outs: bool) -> Bytes:
    """(count, 3, SIDE, SIDE) thumbnails of procedural shapes or scenes, which stand for all that was not taught.

    `python -m export.trainers.cohort` draws them, one under another.
    """
    with Image.open(cohort_path(cut_outs)) as strip:
        strip.draft("YCbCr", strip.size)
        return np.ascontiguousarray(np.asarray(strip).reshape(-1, SIDE, SIDE, 3).transpose(0, 3, 1, 2))
