"""`convert --to c`, and the folder that it writes under each toolchain."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from edge import Gallery
from export.cli import main
from tests.edge.engine.test_library import RELEASED
from tests.support import scene

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def tool(name):
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return name


def convert(gallery, folder):
    return main(["convert", str(gallery), str(folder), "--to", "c"])


@pytest.fixture
def shelf(tmp_path):
    gallery = Gallery.create(tmp_path / "shelf.msgpack")
    gallery.add(scene(1), "nut", "1")
    return gallery


def test_convert_says_what_flash_and_ram_it_needs_and_keeps_the_gallery_private(shelf, tmp_path, capsys):
    os.chmod(shelf.path, 0o600)
    assert convert(shelf.path, tmp_path / "out") == 0
    flash, ram = map(int, re.search(r"(\d+) KiB of flash, and (\d+) KiB of RAM", capsys.readouterr().out).groups())
    assert 240 < flash < 384 and 28 < ram <= 48
    assert stat.S_IMODE((tmp_path / "out/src/edge_vq_gallery.c").stat().st_mode) == 0o600


def test_a_second_export_brings_the_gallery_up_to_date_and_keeps_a_changed_example(shelf, tmp_path):
    convert(shelf.path, tmp_path / "out")
    (tmp_path / "out/examples/Camera/Camera.ino").write_text("mine")
    shelf.add(scene(2), "bolt", "1")
    assert convert(shelf.path, tmp_path / "out") == 0
    assert '"bolt/1"' in (tmp_path / "out/src/edge_vq_gallery.c").read_text()
    assert (tmp_path / "out/examples/Camera/Camera.ino").read_text() == "mine"


def test_a_folder_of_other_files_is_left_alone(shelf, tmp_path, capsys):
    (tmp_path / "CMakeLists.txt").write_text("mine")
    for output in tmp_path, tmp_path / "CMakeLists.txt":
        assert convert(shelf.path, output) == 1
        assert "left alone" in capsys.readouterr().err
    assert (tmp_path / "CMakeLists.txt").read_text() == "mine"


@pytest.mark.parametrize("method", ["mrvq", "keypoints"])
def test_a_method_that_c_lacks_is_refused_by_name(method, tmp_path, capsys):
    assert convert(RELEASED.with_name("v2") / f"{method}.msgpack", tmp_path / "out") == 2
    assert f"the method {method}" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "compiler",
    [
        ["arm-none-eabi-gcc", "-std=c99", "-mcpu=cortex-m4", "-mthumb", "-fsyntax-only"],
        ["arm-none-eabi-gcc", "-std=c99", "-mcpu=cortex-m0plus", "-mthumb", "-fsyntax-only"],
        ["xtensa-lx106-elf-gcc", "-isystem/usr/lib/xtensa-lx106-elf/include", "-std=c99", "-Os", "-c"],
        ["gcc", "-std=c17", "-mavx2", "-fsyntax-only"],
    ],
    ids=" ".join,
)
def test_it_compiles_without_a_warning(shelf, tmp_path, compiler):
    convert(shelf.path, tmp_path / "out")
    sources = [*(tmp_path / "out/src").rglob("*.c"), tmp_path / "out/examples/desktop/main.c"]
    command = [tool(compiler[0]), *compiler[1:], *STRICT, "-Iout/src", *sources]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_cmake_builds_the_example_and_its_own_command_names_a_photo(shelf, tmp_path, ffmpeg):
    convert(shelf.path, folder := tmp_path / "out")
    scene(1).save(folder / "photo.jpg", quality=95)
    subprocess.run([tool("cmake"), "-B", "build", "-DCMAKE_C_FLAGS=-DEVQ_PLAIN"], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=folder, check=True)
    line = re.search(r"ffmpeg -.*", Path(folder, "examples/desktop/main.c").read_text())[0]
    assert re.match(
        r"nut, confidence .*\n +\d+  nut/1\n", subprocess.check_output(line, shell=True, cwd=folder, text=True)
    )
