import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from onnx import helper
from PIL import Image

from edge import Crop, EdgeError, Gallery
from edge.errors import UsageError
from edge.recognition.tables import encoder_of
from export.build import build
from export.convert import convert, convert_to_c
from tests.edge.released import FOLDER
from tests.export.graphs.galleries import graph_of, holding, method_of
from tests.support import assert_refused, rig_shot, run, save_scenes, scene
from tests.variants import oriented

EXAMPLE = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/onnx.md").read_text("utf-8"), re.S)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """photos/, queries/, and g.msgpack with a crop and a taught entry, converted by the command to g.onnx."""
    folder = tmp_path_factory.mktemp("convert")
    save_scenes(folder / "queries", range(4), [5])
    build([save_scenes(folder / "photos", range(3), range(2))], folder / "g.msgpack", "region", crop=Crop(0.1, 0, 1, 1))
    Gallery.open(folder / "g.msgpack").add(scene(3), "thing3", "taught.jpg")
    result = run("edge-export", "convert", "g.msgpack", "g.onnx", cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"Wrote g.onnx: 7 images in {(folder / 'g.onnx').stat().st_size:,} bytes.\n"
    return folder


def both(folder, program, command, *arguments):
    """What a command prints, as JSON, for the msgpack gallery and for the graph."""
    results = [run(program, command, name, *arguments, "--json", cwd=folder) for name in ("g.msgpack", "g.onnx")]
    assert [result.returncode for result in results] == [0, 0], results[1].stderr
    return [[json.loads(line) for line in result.stdout.splitlines()] for result in results]


def test_search_prints_the_same_and_draws_a_sheet(folder):
    ours, graphs = both(folder, "edge-query", "search", "queries", "--sheet", "sheet.png", "--photos", "photos")
    assert graphs == ours and graphs[3]["matches"][0]["name"] == "thing3/taught.jpg"


@pytest.mark.parametrize("arguments", [["queries", "--report", "page.html"], ["photos", "--leave-one-out"]])
@pytest.mark.slow
def test_eval_prints_the_same(folder, arguments):
    ours, graphs = both(folder, "edge-export", "eval", *arguments)
    assert graphs == ours and graphs[0]["top1"] > 0.5


def test_watch_prints_the_same(folder):
    (folder / "walk.mjpeg").write_bytes(b"".join(path.read_bytes() for path in sorted(folder.glob("queries/*/*"))))
    ours, graphs = both(folder, "edge-query", "watch", "--source", "walk.mjpeg", "--every-frame")
    assert len(graphs) == 4 and [line | {"time": 0} for line in graphs] == [line | {"time": 0} for line in ours]


def test_info_describes_the_graph(folder):
    (ours,), (graphs,) = both(folder, "edge-query", "info", "--names")
    assert graphs.pop("bytes") == (folder / "g.onnx").stat().st_size
    assert (graphs.pop("format_version"), ours.pop("format_version")) == (2, 3)
    assert graphs.pop("onnxruntime") and graphs.items() <= ours.items()
    assert ours.keys() - graphs.keys() == {"bytes", "multiplications_per_query"}


def test_build_writes_the_graph_that_convert_would(folder, tmp_path):
    sources = folder / "g.msgpack", folder / "photos"
    result = run("edge-export", "build", *sources, "-o", tmp_path / "built.ONNX", "--method", "color")
    assert result.returncode == 0, result.stderr
    build(sources, tmp_path / "g.msgpack", "color")
    convert(tmp_path / "g.msgpack", tmp_path / "converted.onnx")
    assert (tmp_path / "built.ONNX").read_bytes() == (tmp_path / "converted.onnx").read_bytes()
    assert "thing3/taught.jpg" in Gallery.open(tmp_path / "built.ONNX").names


@pytest.mark.parametrize("command", ["build", "convert"])
def test_an_earlier_graph_is_replaced_and_no_other_file_is(command, folder, tmp_path):
    def write():
        output = tmp_path / "out.onnx"
        return (
            build([folder / "photos"], output, "color") if command == "build" else convert(folder / "g.msgpack", output)
        )

    teacher = helper.make_model(helper.make_graph([], "teacher", [], []), ir_version=8).SerializeToString()
    for theirs in (teacher, (folder / "g.msgpack").read_bytes(), b"notes"):
        (tmp_path / "out.onnx").write_bytes(theirs)
        with pytest.raises(EdgeError, match=r"not an edge-vq gallery\. It was not overwritten"):
            write()
        assert (tmp_path / "out.onnx").read_bytes() == theirs
    shutil.copy(folder / "g.onnx", tmp_path / "out.onnx")
    assert list(write().names) == Gallery.open(tmp_path / "out.onnx").names
    assert [path.name for path in tmp_path.iterdir()] == ["out.onnx"]


def test_convert_refuses_wrong_files(folder, tmp_path):
    assert_refused(run("edge-export", "convert", "g.onnx", "g.msgpack", cwd=folder), "comes first", status=2)
    with pytest.raises(UsageError, match=r"must end in \.onnx"):
        convert(folder / "g.msgpack", tmp_path / "copy.zip")
    (tmp_path / "cut.msgpack").write_bytes((folder / "g.msgpack").read_bytes()[:-1])
    with pytest.raises(EdgeError, match="cut short"):
        convert(tmp_path / "cut.msgpack", tmp_path / "g.onnx")
    with pytest.raises(EdgeError, match="Cannot write"):
        convert(folder / "g.msgpack", tmp_path / "missing/g.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["cut.msgpack"]


def run_example(graph, picture):
    """The lines that the example in the docs prints, with none of our code to import."""
    hidden = "import sys; sys.modules.update(dict.fromkeys(['edge', 'export', 'onnx', 'msgpack']))\n"
    result = subprocess.run([sys.executable, "-c", hidden + EXAMPLE, graph, picture], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


@pytest.mark.parametrize("method", ["signature", "color"])
def test_the_example_in_the_docs_finds_an_upright_photo_in_a_crop(method, tmp_path):
    (tmp_path / "upright.jpg").write_bytes(oriented(scene(8, size=(300, 400)), "JPEG", 6, quality=95))
    pictures = {f"{seed}.jpg": scene(seed) for seed in range(6)} | {"upright.jpg": tmp_path / "upright.jpg"}
    graph = graph_of(holding(encoder_of(method_of(method)).empty(Crop(0.3, 0.1, 1, 0.8)), pictures), tmp_path)
    verdict, *lines = run_example(graph.path, tmp_path / "upright.jpg")
    distances, names = zip(*(line.split() for line in lines), strict=True)
    assert (verdict, names[0], len(names)) == ("known", "upright.jpg", 5)
    assert 4 * int(distances[0]) < int(distances[1])


def test_the_examples_thumbnail_is_near_the_exact_one(folder, data, monkeypatch):
    gallery = Gallery.open(folder / "g.onnx")
    for path in sorted(data.glob("*/queries/**/*.jpg"))[::250]:
        monkeypatch.setattr(sys, "argv", ["example", gallery.path, path])
        exec(EXAMPLE, variables := {})
        assert abs(variables["thumbnail"].astype(int) - gallery.thumbnail(path)).mean() < 1


def test_a_gallery_with_an_empty_scene_gets_no_graph_and_is_told_the_other_ways(tmp_path):
    rig, graph, empty = FOLDER / "v2/region-rig.msgpack", tmp_path / "rig.onnx", tmp_path / "empty.png"
    Image.fromarray(rig_shot(None, 0)).save(empty)
    photos = save_scenes(tmp_path / "photos", range(2), range(2))
    for words in ("convert", rig, graph), ("build", photos, "--background", empty, "-o", graph):
        assert_refused(run("edge-export", *words), "empty scene", ".msgpack", "--to c", status=2)
        assert not graph.exists()


def test_a_copy_without_pictures_answers_alike_and_holds_no_jpeg(tmp_path):
    source, shared = tmp_path / "rig.msgpack", tmp_path / "shared.msgpack"
    gallery = Gallery.create(source)
    gallery.add(rig_shot(None, 0), background=True)
    gallery.add(rig_shot(0, 0), "secret", "a.jpg")
    gallery.relabel(label="secret", to="nut")
    result = run("edge-export", "convert", source, shared, "--no-pictures")
    assert result.returncode == 0 and "picture of the empty scene" in result.stderr
    assert b"JFIF" not in shared.read_bytes() and b"secret" not in shared.read_bytes()
    copy = Gallery.open(shared)
    for query in (rig_shot(0, 1, 40), rig_shot(None, 1)):
        assert copy.search(query) == gallery.search(query)
    assert copy.add(rig_shot(1, 0), "bolt", "a.jpg").names == ["bolt/a.jpg"]
    for output in (source, shared):
        with pytest.raises(EdgeError, match="keeps pictures, which would be lost"):
            convert(source, output, pictures=False)


def test_a_copy_takes_the_place_of_an_earlier_one_but_of_no_other_gallery(tmp_path):
    source, shared, other = (tmp_path / f"{name}.msgpack" for name in ("source", "shared", "other"))
    build([save_scenes(tmp_path / "photos", range(2), range(2))], source, "color")
    build([save_scenes(tmp_path / "more", [5], [0])], other, "color")
    convert(source, shared, pictures=False)
    Gallery.open(source).remove(label="thing0")
    convert(source, shared, pictures=False)
    assert Gallery.open(shared).labels == {"thing1": 2}
    assert b"training" in source.read_bytes() and b"training" not in shared.read_bytes()
    for output in (other, source):
        with pytest.raises(EdgeError, match="would be lost"):
            convert(source, output, pictures=False)


def test_cut_outs_of_version_1_are_copied_but_not_exported(tmp_path):
    rig = str(FOLDER / "v1/region-rig.msgpack")
    with pytest.raises(EdgeError, match="edge-export build first"):
        convert_to_c(rig, str(tmp_path / "rig"))
    convert(rig, tmp_path / "copy.msgpack", pictures=False)
    assert Gallery.open(tmp_path / "copy.msgpack").search(scene(1)) == Gallery.open(rig).search(scene(1))
