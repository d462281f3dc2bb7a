import compileall
import dataclasses
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from firmware_sim.boards import find_board
from firmware_sim.compiler import forget_float_convention
from firmware_sim.emulator import Emulator
from firmware_sim.wheels import device_wheels
from tests.firmware_sim.workloads import BOARDS, on_each
from tests.sanitizers import SOURCES
from tests.support import assert_refused, run

SOURCE = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheels(emulation, tmp_path_factory):
    """Each target's wheel, by its platform."""
    folder = tmp_path_factory.mktemp("wheels")
    for name in "edge", "export", "firmware_sim":
        shutil.copytree(SOURCE / name, folder / "source" / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name in "pyproject.toml", "setup.py", "README.md":
        shutil.copy(SOURCE / name, folder / "source")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, folder / "source"]
    subprocess.run(build, check=True, env=os.environ | {"CFLAGS": "-O0"})
    return {wheel.stem.split("-")[-1]: wheel for wheel in device_wheels(*folder.glob("*.whl"), folder / "dist")}


@pytest.fixture(scope="module")
def card(emulation, tmp_path_factory):
    """The package as setup.py builds it on a 32-bit Pi that has no compiler."""
    folder, setup = tmp_path_factory.mktemp("card"), runpy.run_path(str(SOURCE / "setup.py"))
    shutil.copytree(SOURCE / "edge", folder / "edge", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name, flags in setup["libraries"](arm_32=True, zig=True).items():
        library = folder / "edge" / "engine" / f"{name}.abi3.so"
        subprocess.run([*setup["ZIG"], *setup["FLAGS"], *flags, *SOURCES, "-o", library], check=True)
        forget_float_convention(library)
    return folder


def only_with(folder, board):
    """A board whose Python has folder on its path, and not the simulator's own copy of edge or its kernels."""
    emulator = Emulator.of(board)
    environment = {key: value for key, value in emulator.environment.items() if key != "EDGE_KERNELS_LIBRARY"}
    return dataclasses.replace(emulator, environment=environment | {"PYTHONPATH": str(folder)})


def kernels_from(site, board, gallery):
    result = only_with(site, board).run(["-P", "-m", "edge", "info", gallery, "--json"])
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["kernels"]


def test_the_boards_own_pip_installs_each_wheel_and_it_runs_on_c_kernels(wheels, galleries, tmp_path):
    emulator = Emulator.of(BOARDS[0])
    # Unpacked and compiled once by the host: pip is large, and a zipped one is compiled again at every start.
    shutil.unpack_archive(*emulator.root.glob("usr/share/python-wheels/pip-*.whl"), tmp_path / "pip", "zip")
    compileall.compile_dir(tmp_path / "pip", quiet=2)

    def install(board):
        wheel = wheels[f"linux_{find_board(board).target.machine}"]
        options = (
            "--isolated",
            "--no-index",
            "--no-deps",
            "--no-compile",
            "--no-cache-dir",
            "--target",
            tmp_path / board,
        )
        result = only_with(tmp_path / "pip", board).run(["-P", "-m", "pip", "install", *options, wheel])
        assert result.returncode == 0, result.stderr
        return kernels_from(tmp_path / board, board, galleries / "region.msgpack")

    assert list(on_each(install, BOARDS).values()) == ["neon", "neon", "c"]
    assert kernels_from(tmp_path / "pi-zero", "pi-zero2-32", galleries / "region.msgpack") == "neon"


@pytest.mark.parametrize("board", ["pi-zero", "pi-zero2-32"])
def test_a_card_that_was_installed_on_one_32_bit_board_answers_on_the_other(board, card, galleries):
    """qemu faults on any instruction that the core lacks."""
    gallery, query = galleries / "signature.msgpack", galleries / "query.png"
    result = only_with(card, board).run(["-P", "-m", "edge", "search", gallery, query, "--json"])
    assert result.stdout == run("edge-query", "search", gallery, query, "--json").stdout != ""
    assert kernels_from(card, board, gallery) == find_board(board).target.kernels


def test_a_file_that_is_no_wheel_is_named(tmp_path):
    (tmp_path / "x-1-py3-none-any.whl").write_text("no")
    assert_refused(run("edge-sim", "wheels", tmp_path / "x-1-py3-none-any.whl", "-o", tmp_path), "cannot be unpacked")
