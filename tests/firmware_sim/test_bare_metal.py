"""The C export on bare microcontroller cores: the host's answers, within the floors."""

import itertools
import json
import shutil
import subprocess

import pytest

from edge import Frame, Gallery
from edge.errors import GalleryError
from export.firmware import folder as exported
from export.firmware.memory import FORMATS, STACK_BYTES, flash_bytes, ram_bytes
from firmware_sim import bare_metal
from firmware_sim.bare_metal import Firmware
from firmware_sim.boards import find_any
from firmware_sim.cli import main
from firmware_sim.formats import RawFrame
from firmware_sim.profiling import QVGA, profile
from tests.edge.engine.test_library import BELTS, METHODS, RELEASED, RIGS, picture, rig, taught
from tests.export.firmware.jobs import JOBS, job
from tests.export.firmware.test_folder import STRICT, tool
from tests.export.firmware.test_interface import framed
from tests.firmware_sim.workloads import CHIPS
from tests.support import assert_refused, run

pytestmark = pytest.mark.usefixtures("bare_metal")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("chip", CHIPS)
def test_a_chip_gives_the_hosts_answers(chip, method, tmp_path):
    gallery = taught(method)
    firmware = Firmware.built(find_any(chip), gallery.tables, tmp_path)
    for frame in picture(0, 6), picture(1, 6), picture(2, 6), framed(0, 333, 171)[1], framed(4, 900, 31)[1]:
        result, used, _ = firmware.search(frame, 99)
        assert result == gallery.search(frame, 99) and used.stack < STACK_BYTES


@pytest.mark.parametrize(("chip", "kind"), list(zip(CHIPS, itertools.cycle(RIGS))))
def test_a_chip_finds_the_hosts_objects(chip, kind, tmp_path):
    gallery = rig(*kind)
    firmware = Firmware.built(find_any(chip), gallery.tables, tmp_path)
    for frame in BELTS:
        result, used, _ = firmware.search(frame, 3)
        assert result == gallery.search(frame, 3) and used.stack < STACK_BYTES
        assert used.work + used.stack <= ram_bytes(firmware.layout, *frame.size, 3)
    assert flash_bytes(firmware.layout) == pytest.approx(used.flash, rel=0.06)


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("chip", ["cortex-m0plus", "cortex-m4", "rv32imc"])
def test_a_chip_does_every_other_job_as_the_host_does(chip, name, tmp_path):
    gallery, frames = job(name)
    firmware, results = Firmware.built(find_any(chip), gallery.stored, tmp_path), []
    for frame in frames:
        result, used, _ = firmware.search(frame, 1)
        assert result == gallery.search(frame, 1) and used.stack < STACK_BYTES
        assert used.work + used.stack <= ram_bytes(firmware.layout, *frame.size, 1)
        results.append(result.verdict)
    assert len(set(results)) > 1 and flash_bytes(firmware.layout) == pytest.approx(used.flash, abs=9000)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_chip_reads_each_format_as_the_host_does(chip, tmp_path):
    gallery = taught("pairs")
    firmware = Firmware.built(find_any(chip), gallery.tables, tmp_path)
    for number, name in enumerate(FORMATS):
        command, frame = framed(number, 322, 202)
        raw = RawFrame(command.partition(b"\n")[2], (322, 202), name)
        assert firmware.search(raw, 99).result == gallery.search(frame, 99), name


def test_gcc_builds_it_through_cmake_without_a_warning_to_the_same_answers(tmp_path, monkeypatch):
    """As a subdirectory of a cross-compiled project, which is how the Pico SDK takes it."""
    exported.write_folder(exported.exportable(taught("pairs").tables), str(tmp_path / "edge_vq"), __file__)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(mine C)\nadd_subdirectory(edge_vq)"
    )
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": tool("arm-none-eabi-gcc"),
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    settings["C_FLAGS"] = " ".join(["-mcpu=cortex-m4", "-mthumb", "-fno-short-enums", *STRICT])
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    subprocess.run([tool("cmake"), "-B", "build", *options], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    objects = [shutil.copy(path, tmp_path / f"{path.stem}.o") for path in tmp_path.glob("build/**/evq/**/*.obj")]
    monkeypatch.setattr(bare_metal, "_library", lambda *_: objects)
    command, frame = framed(3, *QVGA)
    for number, gallery in enumerate([taught("pairs"), taught("region"), rig("pairs")]):
        firmware = Firmware.built(find_any("cortex-m4"), gallery.tables, tmp_path / str(number))
        result, used, _ = firmware.search(BELTS[0], 99)
        assert result == gallery.search(BELTS[0], 99) and used.stack < STACK_BYTES
        result, _, counts = firmware.search(RawFrame(command.partition(b"\n")[2], QVGA, FORMATS[3]), 9, counted=True)
        assert result == gallery.search(frame, 9)
        assert number or sum(counts) <= 8e6


def test_each_format_of_a_profiled_frame_shows_the_picture(galleries, tmp_path):
    gallery, image = Gallery.open(galleries / "region.msgpack"), str(galleries / "query.png")
    firmware = Firmware.built(find_any("cortex-m4"), gallery.tables, tmp_path)
    for name in set(FORMATS) - {"grey"}:
        assert firmware.search(RawFrame.showing(image, QVGA, name), 1).result.matches[0].label == "thing3"
    grey = RawFrame.showing(image, QVGA, "grey").data
    assert grey == Frame.from_yuv420(RawFrame.showing(image, QVGA, "yuv420").data, *QVGA).planes[0].tobytes()


def test_run_prints_what_edge_query_prints_and_runs_nothing_but_search(galleries):
    for options in ["--json", "-k", "3"], ["--crop", "0.1,0.145,0.9,1", "--min-confidence", "0.99"]:
        words = "search", galleries / "signature.msgpack", galleries / "query.jpg", galleries / "query.png", *options
        assert (
            run("edge-sim", "run", "--board", "cortex-m33", "--", *words).stdout
            == run("edge-query", *words).stdout
            != ""
        )
    assert_refused(run("edge-sim", "run", "--board", "rv32imc", "--", "info", words[1]), "only `search`", status=2)
    assert_refused(run("edge-sim", "python", "--board", "rv32imc", "--", "-V"), "no Python", status=2)
    assert_refused(
        run("edge-sim", "run", "--board", "rv32imc", "--", "search", galleries / "vq.msgpack", words[2]), "vq", status=2
    )


@pytest.mark.parametrize(("method", "instructions", "flash_kib"), [("signature", 4e6, 384), ("region", 8e6, 96)])
def test_a_cortex_m4_keeps_within_its_floors_and_convert_says_what_it_takes(galleries, method, instructions, flash_kib):
    path = galleries / f"{method}.msgpack"
    cost, tables = profile(path, galleries / "query.jpg", "cortex-m4"), Gallery.open(path).tables
    used, layout = cost.footprint, exported.exportable(tables)
    assert cost.fits and cost.search.images == 100 and used.frame == 320 * 240 * 3 // 2
    assert 1e6 < cost.query.counts.instructions <= instructions
    assert used.work + used.stack <= 48 << 10 and used.flash <= flash_kib << 10
    assert flash_bytes(layout) == pytest.approx(used.flash, abs=3000)
    assert 0 <= ram_bytes(layout, *QVGA, 10) - used.work - used.stack < 7000


def test_a_profile_leads_with_the_answer_and_says_what_does_not_fit(galleries, own_boards, tmp_path, capsys):
    def said(*options):
        status = main(["profile", str(galleries / "signature.msgpack"), str(galleries / "query.jpg"), *options])
        return status, *capsys.readouterr()

    status, output, _ = said("--board", "cortex-m4,rv32imc", "--report", str(tmp_path / "cost.html"), "--battery", "2")
    for text in output, (tmp_path / "cost.html").read_text():
        places = [text.index(words) for words in ("frames a second", "hours on 2 Wh", "memory used", "Instructions,")]
        assert status == 0 and places == sorted(places)
    status, output, message = said("--board", "cortex-m4", "--frame", "640x480", "--format", "rgb565", "--json")
    assert (status, json.loads(output)["frame_bytes"]) == (1, 640 * 480 * 2) and "KiB of RAM" in message
    (own_boards / "small.toml").write_text('[small]\nlike = "cortex-m4"\nflash_kib = 256')
    for options in [], ["--images", "2000000000"]:
        status, _, message = said("--board", "small", *options)
        assert status == 1 and "256 KiB of flash" in message


def test_objects_that_version_1_cut_out_are_refused(tmp_path):
    with pytest.raises(GalleryError, match="no export can match"):
        Firmware.built(find_any("cortex-m4"), Gallery.open(RELEASED / "region-rig.msgpack").tables, tmp_path)
