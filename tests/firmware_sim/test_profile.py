import dataclasses
import json
import re
import shutil
from pathlib import Path

import pytest

from edge import Gallery
from edge.stages import EACH_QUERY, STAGES
from firmware_sim.boards import find_board
from firmware_sim.calibration import Bench
from firmware_sim.cli import main
from firmware_sim.cost import milliseconds
from firmware_sim.profiling import profile
from firmware_sim.table import misfit
from tests.firmware_sim.workloads import A53
from tests.support import assert_refused, run

AWKWARD = '<b>&"é, x.msgpack'


@pytest.fixture(scope="module")
def search(galleries):
    return shutil.copy(galleries / "region.msgpack", galleries / AWKWARD), galleries / "query.jpg"


@pytest.fixture(scope="module")
def of_file(search):
    return profile(*search, A53)


def sim(capsys, *words):
    """The exit status, the output and the lines of messages of edge-sim, run in this process."""
    status = main(list(map(str, words)))
    output, messages = capsys.readouterr()
    return status, output, [line for line in messages.splitlines() if not line.startswith("Compiling")]


def test_run_is_edge_query_on_the_board(search):
    words = "search", search[0], search[1].with_suffix(".png"), "--json", "-k", "3"
    assert run("edge-sim", "run", "--board", "pi-zero", "--", *words).stdout == run("edge-query", *words).stdout != ""
    assert_refused(run("edge-sim", "run", "--board", "pi-zero", "--", "info", "absent.msgpack"), "absent.msgpack")


def test_counts_repeat_within_one_percent(search, of_file, capsys):
    status, output, _ = sim(capsys, "profile", *search, "--board", A53, "--json")
    again = json.loads(output)
    assert (status, again["board"], again["fits"]) == (0, A53, True)
    assert [stage["name"] for stage in again["stages"]] == list(STAGES)
    for stage in again["stages"]:
        assert stage["instructions"] == pytest.approx(of_file.stages[stage["name"]].counts.instructions, rel=0.01)
        assert 0 < stage["ms_low"] < stage["ms_high"]
    facts = Gallery.open(search[0]).info()
    assert again["multiplications_per_block"] == facts["multiplications_per_block"]
    assert again["multiplications_per_query"] == facts["multiplications_per_query"]
    assert 20 << 20 < again["memory_bytes"] < 60 << 20


def test_boards_stand_side_by_side_for_a_frame_and_a_scaled_gallery(search, of_file, tmp_path, capsys):
    options = "--frame", "640x480", "--images", "5000", "--report", tmp_path / "cost.html"
    status, output, _ = sim(capsys, "profile", *search, "--board", f"{A53},pi-zero", *options)
    assert status == 0
    assert "640×480 YUV420 frame to the top 10 of 5,000 images" in output
    assert "576, 32.46 and 6.48" in output
    rows = {name: re.search(rf"{name} +([\d,]+) +([\d,]+)\n", output).groups() for name in EACH_QUERY}
    counts = {name: [int(cell.replace(",", "")) for cell in cells] for name, cells in rows.items()}
    assert 50 * counts["decoding"][0] < of_file.stages["decoding"].counts.instructions
    assert counts["ranking"][0] > 1.3 * of_file.stages["ranking"].counts.instructions
    assert counts["thumbnail"][1] > 2 * counts["thumbnail"][0]  # ARMv6 has no NEON
    page = (tmp_path / "cost.html").read_text()
    assert all(cell in page for cells in rows.values() for cell in cells)
    assert "&lt;b&gt;&amp;" in page
    assert "<b>" not in page


def test_an_onnx_gallery_is_profiled_on_a_64_bit_board_and_refused_on_the_others(search, tmp_path, capsys):
    graph = tmp_path / "region.onnx"
    assert run("edge-export", "convert", search[0], graph).returncode == 0
    status, output, _ = sim(capsys, "profile", graph, search[1], "--board", A53, "--json")
    counts = {stage["name"]: stage["instructions"] for stage in json.loads(output)["stages"]}
    assert (status, json.loads(output)["multiplications_per_query"]) == (0, None)
    assert counts["ranking"] > 1_000_000 > 30 * counts["encoding"]
    assert "64-bit" in sim(capsys, "profile", graph, search[1], "--board", "pi-zero")[2][0]
    assert "scaled" in sim(capsys, "profile", graph, search[1], "--board", A53, "--images", 9)[2][0]


def test_a_gallery_far_too_large_is_reported_without_being_made(search, capsys):
    status, _, (line,) = sim(capsys, "profile", *search, "--board", A53, "--images", 2_000_000_000)
    assert status == 1
    assert "does not fit pi-zero2" in line


def test_a_gallery_that_runs_the_board_out_of_memory_does_not_fit(galleries, own_boards, capsys):
    (own_boards / "small.toml").write_text('[small]\nlike = "pi-zero2"\nmemory_mb = 160')
    gallery = galleries / "mrvq.msgpack"
    images = (140 << 20) // Gallery.open(gallery).info()["code_bytes"]
    words = "profile", gallery, galleries / "query.jpg", "--board", "small", "--images", images, "--json"
    status, output, (line,) = sim(capsys, *words)
    assert (status, json.loads(output)["fits"], json.loads(output)["stages"]) == (1, False, [])
    assert "does not fit small" in line


def test_a_runtime_that_leaves_the_system_too_little_does_not_fit(of_file):
    tight = dataclasses.replace(of_file, board=dataclasses.replace(of_file.board, memory_mb=200))
    assert of_file.fits
    assert not tight.fits
    assert "the system leaves 20" in misfit(tight)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--frame", "641x480"], 2, "even"),
        (["--images", "0"], 2, "whole number"),
        (["--fps", "nan"], 2, "a number"),
        (["--report", "shelf.msgpack"], 2, ".html"),
        (["--report", "absent/cost.html"], 2, "no folder"),
    ],
)
def test_impossible_options_are_refused(capsys, options, status, cause):
    found, _, (line,) = sim(capsys, "profile", "shelf.msgpack", "photo.jpg", "--board", A53, *options)
    assert found == status
    assert cause in line


def test_a_bad_gallery_or_picture_is_named(search, capsys):
    for words, named in ((search[1], search[1]), "query.jpg"), ((search[0], "absent.jpg"), "absent.jpg"):
        status, _, (line,) = sim(capsys, "profile", *words, "--board", A53)
        assert status == 1
        assert named in line


def test_the_script_in_the_docs_runs(galleries, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "simulator.md").read_text("utf-8")
    shutil.copy(galleries / "signature.msgpack", tmp_path / "shelf.msgpack")
    shutil.copy(galleries / "query.jpg", tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "ranking" in capsys.readouterr().out


@pytest.fixture(scope="module")
def bench_file(search, tmp_path_factory):
    """The emulator stands in for a real board."""
    path = tmp_path_factory.mktemp("bench") / "bench.json"
    path.write_text(run("edge-sim", "run", "--board", A53, "--", "bench", *search, "--seconds", "0", "--json").stdout)
    return path


def test_a_calibrated_board_gives_the_measured_times(search, of_file, bench_file, capsys):
    assert sim(capsys, "calibrate", bench_file, *search, "--board", A53, "--name", "mine")[0] == 0
    for name, (low, high) in Bench.read(bench_file).ms.items():
        corrected = milliseconds(of_file.stages[name].counts, find_board("mine"), name)
        assert corrected == pytest.approx((low / 1.1, high * 1.1), rel=0.05)


def test_a_bench_of_something_else_is_refused(search, bench_file, own_boards, tmp_path, capsys):
    def refusal(change, *files, name="mine"):
        (tmp_path / "b.json").write_text(json.dumps(json.loads(bench_file.read_text()) | change))
        status, _, (line,) = sim(capsys, "calibrate", tmp_path / "b.json", *files, "--board", A53, "--name", name)
        assert status
        return line

    assert "x86_64" in refusal({"machine": "x86_64"}, *search)
    assert "32-bit" in refusal({"bits": 32}, *search)
    assert "numpy kernels" in refusal({"kernels": "numpy"}, *search)
    assert "not the output" in refusal({"stages": []}, *search)
    assert "query.png is not the file" in refusal({}, search[0], search[1].with_suffix(".png"))
    assert "letters" in refusal({}, *search, name="../mine")
    assert not list(own_boards.iterdir())
    (own_boards / "mine.toml").write_text('[mine]\nlike = "pi4"')
    assert "left alone" in refusal({}, *search)
