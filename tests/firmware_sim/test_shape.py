"""A gallery that has learned shape and "not this", on bare cores."""

import pytest

from edge import Gallery
from edge.imaging.folders import OTHER
from export.firmware.memory import STACK_BYTES, flash_bytes
from firmware_sim.bare_metal import Firmware
from firmware_sim.boards import find_any
from tests.edge.engine.test_library import picture

pytestmark = pytest.mark.usefixtures("bare_metal")


@pytest.mark.parametrize("chip", ["cortex-m4", "rv32imc"])
def test_a_chip_answers_as_the_gallery_that_learned_shape(chip, tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    for seed, label in enumerate(["a", "a", "a", "b", "b", "b", OTHER]):
        gallery.add(picture(seed), label)
    firmware = Firmware.built(find_any(chip), gallery.tables, tmp_path)
    for frame in picture(0, 3), picture(4, 1), picture(9), picture(6):
        result, used, _ = firmware.search(frame, 3)
        assert result == gallery.search(frame, 3) and used.stack < STACK_BYTES
    assert gallery.tables.method.extra and (result.known, result.matches[0].label) == (False, OTHER)
    assert flash_bytes(firmware.layout) == pytest.approx(used.flash, abs=5000)
