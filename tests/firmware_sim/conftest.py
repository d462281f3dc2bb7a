import os

import pytest

from edge.errors import EdgeError
from firmware_sim import bare_metal as chips
from firmware_sim.boards import find_any, find_board
from firmware_sim.emulator import find_qemu
from firmware_sim.roots import system_root
from tests.firmware_sim.workloads import BOARDS, CHIPS, save_galleries


@pytest.fixture(autouse=True)
def own_boards(tmp_path, monkeypatch):
    """The folder of the user's boards, which starts empty."""
    folder = tmp_path / "boards"
    folder.mkdir()
    monkeypatch.setenv("EDGE_SIM_BOARDS", str(folder))
    return folder


@pytest.fixture(scope="session")
def emulation():
    """Skips, with the reason, on a host that cannot emulate."""
    try:
        for board in BOARDS:
            target = find_board(board).target
            find_qemu(target)
            system_root(target)
    except EdgeError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def bare_metal():
    try:
        for chip in CHIPS:
            chips.find_qemu(find_any(chip))
    except EdgeError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def galleries(emulation, tmp_path_factory):
    """A folder with a gallery for each method, built on the host, and a query."""
    return save_galleries(tmp_path_factory.mktemp("galleries"))
