"""What is run and counted on the boards, for the tests and for `make budgets` alike."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.bench import yuv420
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.methods import FAMILIES
from edge.stages import CameraBuffer
from edge.store.schema import write_gallery
from export.build import assemble
from export.trainers import train
from export.trainers.photos import Photos, every_core
from firmware_sim.counting import count_statements
from firmware_sim.emulator import Emulator
from firmware_sim.scaling import scaled
from firmware_sim.targets import CORES
from tests.support import scene

A53 = "pi-zero2"
BOARDS = (A53, "pi-zero2-32", "pi-zero")
"""One for each target."""

CHIPS = tuple(CORES)

FRAME_GOALS = {A53: (1_200_000, 800_000), "pi-zero": (7_000_000, 4_000_000)}
"""The floor and the target for the instructions of a VGA frame."""

BUDGETS = Path(__file__).with_name("budgets.json")
GALLERIES = {
    **{method: (method, {}) for method in FAMILIES},
    "mrvq exact": ("mrvq", {"encoder": "exact"}),
    "region 5.41": ("region", {"leaves": 32, "mean_size": 5.41}),
}
VGA = 640, 480

# The entries that each family's scan is counted on. The other histogram methods share mrvq's.
_SCANS = {"mrvq": 1_000, "region": 1_000, "region 5.41": 100, "signature": 10_000}

_SETUP = """
import numpy as np
from PIL import Image
from edge import Frame
from edge import Gallery
from edge.objects.background import segment
from edge.store.data import Background
from edge.engine.segment import cells_of
from edge.engine.signature import features
from edge.engine.signature import project
from edge.engine.signature import laplacian_energy
from edge.engine.topk import smallest

rgb = np.asarray(Image.open(f"{folder}/query.png"))
packed, planar = Frame((rgb,), "rgb"), Frame.from_yuv420(np.fromfile(f"{folder}/query.yuv", np.uint8), 640, 480)
distances = np.random.default_rng(0).integers(0, 2**20, 10_000).astype(np.uint32)
galleries = {name: Gallery.open(f"{folder}/{name}.msgpack") for name in names}
thumbnails = {name: gallery.thumbnail(planar) for name, gallery in galleries.items()}
indexes = {name: Gallery.open(f"{folder}/{name} scaled.msgpack").tables.index for name in scans}
codes = {name: galleries[name].tables.method.encode(thumbnails[name]) for name in scans}
signature = galleries["signature"].tables.method
values = features(thumbnails["signature"], signature.codebooks)[0]
belt = planar.thumbnail((320, 240))
background = Background((), cells_of(belt)[None])
belt[:, 60:134, 80:180] = 255 - belt[:, 60:134, 80:180]
segmentation = segment(background, belt)
"""

KERNELS = {
    "thumbnail, YUV420 to 128×128": "planar.thumbnail((128, 128))",
    "thumbnail, YUV420 to 384×256": "planar.thumbnail((384, 256))",
    "thumbnail, RGB to 128×128": "packed.thumbnail((128, 128))",
    **{f"encoding, {name}": f"galleries[{name!r}].tables.method.encode(thumbnails[{name!r}])" for name in GALLERIES},
    **{
        f"scan, {count:,} of {name}": f"indexes[{name!r}].nearest(codes[{name!r}], 10)"
        for name, count in _SCANS.items()
    },
    "projection": "project(values, *signature.colour)",
    "top 10 of 10,000 distances": "smallest(distances, 10)",
    "Laplacian energy": "laplacian_energy(thumbnails['signature'])",
    "fixed camera, finding the object": "segment(background, belt)",
    "fixed camera, cutting it out": "segmentation.thumbnails((128, 128))",
}


def on_each(work, cases):
    """work(case) by case. Each is mostly a wait for an emulator, so they run side by side."""
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(cases, pool.map(work, cases), strict=True))


def save_galleries(folder):
    """Train each of GALLERIES on generated scenes, and write it and a query into folder."""
    pictures = [Photo(f"thing{seed}/{view}.jpg", scene(seed, view)) for seed in range(50) for view in range(2)]
    with every_core() as executor:
        for name, (method, options) in GALLERIES.items():
            trained = train(method, Photos(pictures[:8:2], executor, stop), options, seed=0)
            contents = assemble(Photos(pictures, executor, stop), trained)
            write_gallery(contents, f"{folder}/{name}.msgpack")
            if name in _SCANS:
                write_gallery(scaled(contents, _SCANS[name]), f"{folder}/{name} scaled.msgpack")
    for ending in "png", "jpg":
        scene(3, 2, VGA).save(folder / f"query.{ending}")
    CameraBuffer.showing(f"{folder}/query.png", VGA).data.tofile(folder / "query.yuv")
    return folder


def kernel_counts(folder, board, vectorised=True):
    """The instructions of each of KERNELS, Python's included."""
    setup = f"folder, names, scans = {str(folder)!r}, {list(GALLERIES)}, {list(_SCANS)}{_SETUP}"
    counts = count_statements(Emulator.of(board, vectorised=vectorised), setup, list(KERNELS.values()))
    return {name: counted.instructions for name, counted in zip(KERNELS, counts, strict=True)}


def recorded_budgets():
    return json.loads(BUDGETS.read_text("utf-8"))


def frame_counts(bench, board):
    """The counts of `search` for each of the bench's real frames, in YUV420, in 10,000 different signatures."""
    frames = bench.scratch / f"frames-{board}.npy"
    np.save(frames, [yuv420(frame) for frame in bench.frames])
    setup = f"""
import numpy as np
from edge import Frame
from edge import Gallery
gallery, frames = Gallery.open({bench.saved(bench.gallery("signature", 10_000))!r}), np.load({str(frames)!r})
"""
    searches = [f"gallery.search(Frame.from_yuv420(frames[{at}], 640, 480), 10)" for at in range(len(bench.frames))]
    return [counts.instructions for counts in count_statements(Emulator.of(board), setup, searches)]


def mobilenet_counts(model, board, caches=False):
    """The counts of the network alone, on one thread of onnxruntime: no resizing, and no search."""
    setup = f"""
import numpy as np, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession({str(model)!r}, options)
picture = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)
"""
    return count_statements(Emulator.of(board, onnx=True), setup, ["session.run(None, {'rgb': picture})"], caches)[0]
