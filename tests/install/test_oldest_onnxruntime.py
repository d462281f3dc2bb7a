"""The graphs on the oldest onnxruntime that pyproject.toml declares, with no `onnx` package beside it."""

import json
import sys
import tomllib

import numpy as np
import pytest

from edge import Gallery
from export.convert import save_graph
from tests.export.graphs.galleries import KINDS, contents_of, queries, repeated
from tests.install.conftest import CHECKOUT, Environment

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 13), reason="that onnxruntime has wheels only up to 3.12")

# The second threshold is not the stored one, so the reader runs the graph in parts.
SCRIPT = """
import json, pathlib, sys
import edge, numpy, onnxruntime
answers = {"version": onnxruntime.__version__}
for path in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    gallery, thumbnails = edge.Gallery.open(path), numpy.load(path.with_suffix(".npz")).values()
    answers[path.stem] = [gallery.answer(t, 20, limit).as_json() for t in thumbnails for limit in (None, 1)]
print(json.dumps(answers))
"""


def test_every_kind_of_graph_gives_the_same_answers(tmp_path):
    (declared,) = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["onnx"]
    declared = declared.partition(",")[0]  # without the versions that are excluded
    oldest = Environment(tmp_path)
    oldest.pip("install", "--no-compile", declared.replace(">=", "=="), "Pillow", "msgpack")

    cases = {kind: (contents_of(kind), queries()) for kind in KINDS}
    for kind in ("signature", "color", "region-trees"):
        cases |= {f"{kind}-{count}": (repeated(contents_of(kind), count), queries()[:2]) for count in (0, 701)}
    expected = {"version": declared.partition(">=")[2]}
    for name, (contents, pictures) in cases.items():
        gallery = Gallery.of(contents)
        thumbnails = [gallery.thumbnail(picture) for picture in pictures]
        save_graph(contents, str(tmp_path / f"{name}.onnx"))
        np.savez(tmp_path / f"{name}.npz", *thumbnails)
        expected[name] = [gallery.answer(t, 20, limit).as_json() for t in thumbnails for limit in (None, 1)]
    as_sent = json.loads(json.dumps(expected))
    assert json.loads(oldest.run("python", "-c", SCRIPT, tmp_path, PYTHONPATH=str(CHECKOUT))) == as_sent
