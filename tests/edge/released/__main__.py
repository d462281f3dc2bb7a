"""`python -m tests.edge.released` writes those galleries of the current format version that are not there yet."""

import json
import tempfile
from pathlib import Path

from PIL import Image

from edge import Gallery
from edge.methods import FAMILIES
from edge.store.container import FORMAT_VERSION
from export.build import build
from export.convert import convert
from tests.edge.released import FOLDER, answers, on_belt, picture

CROP = 0.05, 0, 1, 1
SMALL = {"vq": {"sizes": "8"}, "msvq": {"sizes": "4+4"}, "mrvq": {"sizes": "4+4"}}
KINDS = {
    **{f"{method}.msgpack": (method, SMALL.get(method, {})) for method in FAMILIES},
    "mrvq-exact.msgpack": ("mrvq", {**SMALL["mrvq"], "encoder": "exact"}),
    "region-8.msgpack": ("region", {"leaves": 8, "mean_size": 3}),
    "region-rig.msgpack": ("region", {}),
    "signature-taught.msgpack": (None, {}),
    "signature-taught-rig.msgpack": (None, {}),
    "region.onnx": ("region", {}),
}


def write(path, method, options):
    """With no method, it is taught on the built-in model."""
    if path.suffix == ".onnx":
        convert(str(path.with_suffix(".msgpack")), str(path))
        return
    rig = "rig" in path.name
    shot = on_belt if rig else picture
    with tempfile.TemporaryDirectory() as scratch:
        photos, empty = Path(scratch, "photos"), Path(scratch, "empty.png")
        Image.fromarray(on_belt(None)).save(empty)
        for seed in range(3):
            (photos / f"thing{seed}").mkdir(parents=True)
            for view in range(2):
                Image.fromarray(shot(seed, view)).save(photos / f"thing{seed}/{view}.png")
        if method:
            build([photos], path, method, options, crop=CROP, backgrounds=[empty] * rig)
        else:
            gallery = Gallery.create(path, CROP)
            if rig:
                gallery.add(empty, background=True)
            for photo in sorted(photos.glob("*/*")):
                gallery.add(photo, photo.parent.name)
    Gallery.open(path).add(shot(3), "café", "taught.png")


folder = FOLDER / f"v{FORMAT_VERSION}"
folder.mkdir(exist_ok=True)
for name, (method, options) in KINDS.items():
    if not (folder / name).exists():
        write(folder / name, method, options)
        lines = (json.dumps(answer) + "\n" for answer in answers(Gallery.open(folder / name)))
        (folder / f"{name}.jsonl").write_text("".join(lines))
