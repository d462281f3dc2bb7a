import json
import shutil

import pytest

from edge import Gallery
from edge.methods import FAMILIES
from edge.store.container import FORMAT_VERSION
from tests.edge.released import FOLDER, answers, picture

FILES = sorted(str(path.relative_to(FOLDER).with_suffix("")) for path in FOLDER.glob("v*/*.jsonl"))


def test_every_method_has_a_gallery_of_this_format_version():
    assert {f"v{FORMAT_VERSION}/{method}.msgpack" for method in FAMILIES} <= set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_released_gallery_opens_whole_and_answers_as_it_did(name):
    if name.endswith(".onnx"):
        pytest.importorskip("onnxruntime")
    gallery = Gallery.open(FOLDER / name)
    assert answers(gallery) == [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]
    assert gallery.info()["label_counts"] == {"thing0": 2, "thing1": 2, "thing2": 2, "café": 1}


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".msgpack")])
def test_a_released_gallery_can_be_taught_and_keeps_its_taught_picture(name, tmp_path):
    gallery = Gallery.open(shutil.copy(FOLDER / name, tmp_path))
    kept = gallery.pictures()["café/taught.png"]
    gallery.add(picture(4), "new")
    assert gallery.search(picture(4)).label == "new"
    assert gallery.pictures()["café/taught.png"] == kept
