"""The model that ships with the runtime, on which a gallery starts without a trainer."""

import functools
import os

from edge.methods import signature
from edge.store.container import read_sections, reading

GENERAL_PATH = os.path.join(os.path.dirname(signature.__file__), "general.msgpack")


@functools.cache
def general() -> signature.Signature:
    """It has seen no photo. `python -m export.trainers.signature_general` makes its file."""
    with reading(GENERAL_PATH):
        return signature.load("signature", *read_sections(GENERAL_PATH))
