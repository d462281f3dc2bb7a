"""What ships with the runtime: the model on which a gallery starts without a trainer, and the cohort's pictures."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from edge.arrays import Bytes
from edge.engine.signature import SIDE
from edge.methods import Method, signature
from edge.store.container import read_sections, reading

if TYPE_CHECKING:  # imported on demand, so that it adds nothing to another method's cold search
    from edge.methods.keypoints import Keypoints

GENERAL_PATH = os.path.join(os.path.dirname(signature.__file__), "general.msgpack")
VOCABULARY_PATH = os.path.join(os.path.dirname(GENERAL_PATH), "vocabulary.msgpack")


@functools.cache
def general() -> signature.Signature:
    """It has seen no photo. `python -m export.trainers.signature_general` makes its file."""
    with reading(GENERAL_PATH):
        return signature.load("signature", *read_sections(GENERAL_PATH))


@functools.cache
def general_keypoints() -> "Keypoints":
    """Nor has its vocabulary, which `python -m export.trainers.keypoints_general` makes."""
    from edge.methods.keypoints import Keypoints, vocabulary_in

    with reading(VOCABULARY_PATH):
        return Keypoints(vocabulary_in(read_sections(VOCABULARY_PATH)[1]), "procedural pictures", general())


BUILT_IN: dict[str, Callable[[], Method]] = {"signature": general, "keypoints": general_keypoints}
"""The methods on which a gallery can start without a trainer."""


def cohort_path(job: str) -> str:
    return os.path.join(os.path.dirname(GENERAL_PATH), "cohort-scenes.jpg" if job == "whole" else "cohort-shapes.jpg")


def cohort_pictures(job: str) -> Iterator[Bytes]:
    """(3, SIDE, SIDE) thumbnails of procedural shapes or scenes, which stand for all that was not taught.

    `python -m export.trainers.cohort` draws them, one under another.
    """
    with Image.open(cohort_path(job)) as strip:
        strip.draft("YCbCr", strip.size)
        for top in range(0, strip.height, SIDE):  # one at a time: an array of them all would take another 19 MB
            yield np.ascontiguousarray(np.asarray(strip.crop((0, top, SIDE, top + SIDE))).transpose(2, 0, 1))


@functools.cache
def cohort_size(job: str) -> int:
    """How many `cohort_pictures` there are."""
    with Image.open(cohort_path(job)) as strip:
        return strip.height // SIDE
