"""Teaching on a bare core. The simulator's program is made to teach its frame twice before it searches."""

import shutil

import pytest

from export.firmware.memory import STACK_BYTES
from firmware_sim import bare_metal
from firmware_sim.bare_metal import Firmware
from firmware_sim.boards import find_any
from tests.edge.engine.test_library import BELTS, picture, rig, taught
from tests.export.firmware.jobs import job

pytestmark = pytest.mark.usefixtures("bare_metal")

# The taught buffer lies in the half of the stack's memory that is not painted.
_PRELUDE = """
#include "edge_vq_gallery.h"
#define evq_work_bytes(context, frame, k) \\
    ((context)->taught = stack_top - 0x8000, (context)->taught_bytes = 0x10000, evq_work_bytes(context, frame, k))
#define TEACH(context, frame) evq_teach_zone(context, frame, ZONE, "new")
#define evq_search(context, frame, k, answer) \\
    (TEACH(context, frame) || TEACH(context, frame) || evq_forget(context, "new") != 2 \\
         ? EVQ_BAD_TAUGHT : evq_search(context, frame, k, answer))
"""

CASES = {
    "whole": lambda: (taught("pairs"), picture(0, 6)),
    "region": lambda: (taught("region"), picture(0, 6)),
    "objects": lambda: (rig("pairs"), BELTS[0]),
    "zones": lambda: (job("zones")[0], job("zones")[1][0]),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("chip", ["cortex-m0plus", "cortex-m4"])
def test_teaching_and_forgetting_fit_the_stack_and_leave_the_answer_as_it_was(chip, name, tmp_path, monkeypatch):
    gallery, frame = CASES[name]()
    harness = shutil.copytree(bare_metal._HARNESS, tmp_path / "harness")
    zone = f'"{next(iter(gallery.zones))}"' if gallery.zones else "NULL"
    (harness / "main.c").write_text(_PRELUDE.replace("ZONE", zone) + (harness / "main.c").read_text())
    monkeypatch.setattr(bare_metal, "_HARNESS", harness)
    result, used, _ = Firmware.built(find_any(chip), gallery.stored, tmp_path / "built").search(frame, 1)
    assert result == gallery.search(frame, 1) and used.stack < STACK_BYTES
