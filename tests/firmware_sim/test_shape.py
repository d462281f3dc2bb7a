"""A gallery that has learned shape and "not this", on bare cores."""

import numpy as np
import pytest

from edge import Frame, Gallery
from edge.imaging.folders import OTHER
from export.firmware.memory import STACK_BYTES, flash_bytes
from firmware_sim.bare_metal import Firmware
from firmware_sim.boards import find_any
from tests.edge.engine.test_library import picture

pytestmark = pytest.mark.usefixtures("bare_metal")


def marked(seed, label):
    """Any scene, with a bar that stands for `a` and lies for `b`. Only shape tells the two apart."""
    pixels = picture(seed).planes[0] // 3
    pixels[np.s_[6:66, 20:40] if label == "a" else np.s_[44:62, 8:88]] = 230
    return Frame.from_rgb(pixels)


@pytest.mark.parametrize("chip", ["cortex-m4", "rv32imc"])
def test_a_chip_answers_as_the_gallery_that_learned_shape(chip, tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    for seed, label in enumerate("aaabbb"):
        gallery.add(marked(seed, label), label)
    gallery.add(picture(6), OTHER)
    firmware = Firmware.built(find_any(chip), gallery.tables, tmp_path)
    for frame in marked(7, "a"), marked(8, "b"), picture(9), picture(6):
        result, used, _ = firmware.search(frame, 3)
        assert result == gallery.search(frame, 3) and used.stack < STACK_BYTES
    assert gallery.tables.method.extra and (result.known, result.matches[0].label) == (False, OTHER)
    assert flash_bytes(firmware.layout) == pytest.approx(used.flash, abs=5000)
