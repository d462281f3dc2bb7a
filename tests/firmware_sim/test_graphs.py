"""onnxruntime has other kernels on ARM, whose integer products overflow at other values."""

import json

import numpy as np

from edge import Gallery
from export.convert import save_graph
from firmware_sim.emulator import Emulator
from tests.export.graphs.galleries import contents_of, expected_outputs, holding, queries
from tests.firmware_sim.workloads import A53

KINDS = ("signature", "mrvq-lookup", "region")
PROGRAM = """
import json, sys, numpy, onnxruntime
for path in sys.argv[1:]:
    session = onnxruntime.InferenceSession(path + ".onnx")
    for thumbnail in numpy.load(path + ".npy"):
        outputs = session.run(None, {"thumbnail": thumbnail, "k": numpy.array([99])})
        print(json.dumps({about.name: value.tolist() for about, value in zip(session.get_outputs(), outputs)}))
"""


def test_graphs_give_the_hosts_outputs_on_a_cortex_a53(emulation, tmp_path):
    """Flat, saturated and noisy pictures are both stored and asked for."""
    pictures, expected = {f"{n}.png": picture for n, picture in enumerate(queries()[-6:])}, []
    for kind in KINDS:
        contents = holding(contents_of(kind), pictures)
        thumbnails = [Gallery.of(contents).thumbnail(picture) for picture in pictures.values()]
        save_graph(contents, f"{tmp_path / kind}.onnx")
        np.save(tmp_path / kind, thumbnails)
        expected += [expected_outputs(contents, thumbnail, 99) for thumbnail in thumbnails]
    result = Emulator.of(A53, onnx=True).run(["-c", PROGRAM, *(tmp_path / kind for kind in KINDS)])
    assert result.returncode == 0, result.stderr
    found = [{name: json.loads(line)[name] for name in expected[0]} for line in result.stdout.splitlines()]
    assert found == [{name: np.asarray(value).tolist() for name, value in outputs.items()} for outputs in expected]
