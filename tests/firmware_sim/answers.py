"""Prints a digest of every code and distance of each gallery named. Run on the host and on each board."""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

from edge import Frame, Gallery
from edge.engine import backend


def digest(*arrays):
    return hashlib.sha256(b"".join(f"{a.dtype}{a.shape}".encode() + a.tobytes() for a in arrays)).hexdigest()


def answers(folder, names):
    frame = Frame.from_yuv420(np.fromfile(folder / "query.yuv", np.uint8), 640, 480)
    extreme = np.random.default_rng(0).integers(0, 2, (203, 131, 3)).astype(np.uint8) * np.uint8(255)
    found = {}
    for name in names:
        gallery = Gallery.open(folder / f"{name}.msgpack")
        # What `info`, `add` and `duplicates` rest on. The count of multiplications depends on the kernels.
        found[name] = [
            sorted(gallery.tables.method.facts(gallery.tables.data.columns)),
            digest(*gallery.tables.index.neighbours(7, 20)),
        ]
        for kind, picture in {"frame": frame, "file": folder / "query.png", "extreme": extreme}.items():
            thumbnail = gallery.thumbnail(picture)
            code = gallery.tables.method.encode(thumbnail)
            found[f"{name}, {kind}"] = {
                "thumbnail": digest(thumbnail),
                "code": digest(code),
                "entry": digest(*gallery.tables.method.entry(thumbnail).values()),
                "distances": digest(*gallery.recogniser.nearest(code, len(gallery))),
                "result": json.dumps(gallery.search(picture, 3).as_json()),
            }
    return found


if __name__ == "__main__":
    print(json.dumps({"kernels": backend.name, "answers": answers(Path(sys.argv[1]), sys.argv[2:])}))
