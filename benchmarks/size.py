"""Bytes: what each system installs on the device, and what a gallery's file holds."""

import os
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

import edge
from benchmarks.bench import SYSTEMS, Bench
from benchmarks.findings import Findings, Goal, megabytes
from benchmarks.peers import PEERS
from edge.gallery import Gallery
from edge.recognition.tables import encoder_of
from export.evaluation.tables import table

_PACKAGES = ("edge", "export", "firmware_sim")
_IMAGES = 2000


def _bytes(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.is_file() and file.suffix != ".pyc")


def _installed(names: Iterable[str]) -> int:
    """The files of these distributions and of all that they require."""
    waiting, sizes = list(names), {}
    while waiting:
        distribution = metadata.distribution(waiting.pop())
        if distribution.name not in sizes:
            sizes[distribution.name] = _bytes(Path(file.locate()) for file in distribution.files or [])
            required = map(Requirement, distribution.requires or [])
            waiting += [need.name for need in required if need.marker is None or need.marker.evaluate({"extra": ""})]
    return sum(sizes.values())


def _file(bench: Bench, system: str) -> tuple[int, float]:
    """The bytes of a file with no images, and those of an image's code."""
    data = bench.gallery(system, _IMAGES)
    model = os.path.getsize(bench.saved(encoder_of(data.method).empty()))
    return model, Gallery.of(data).info()["code_bytes"]


def run(bench: Bench) -> Findings:
    root, ours = Path(edge.__file__).parents[1], ("numpy", "pillow", "msgpack")
    installed = {"signature": _installed(ours) + sum(_bytes((root / name).rglob("*")) for name in _PACKAGES)}
    files = {system: _file(bench, system) for system in SYSTEMS}
    for name in PEERS:
        peer, stored = bench.peer(name)
        network = bench.model.stat().st_size if "onnxruntime" in peer.packages else 0
        files[name] = (
            network + sum(array.nbytes for key, array in stored.items() if key != "rows"),
            stored["rows"][0].nbytes,
        )
        installed[name] = _installed(peer.packages)
    cells = {
        name: [
            name,
            megabytes(installed[name]) if name in installed else "",
            f"{model / 1024:,.0f} KiB",
            f"{entry:,.0f}",
        ]
        for name, (model, entry) in files.items()
    }
    cells["signature"][2] = Goal("", files["signature"][0] / 1024, "{:.0f} KiB", 640, 256, at_most=True).cell
    for name, floor in ("signature", 72), ("region", 170):
        cells[name][3] = Goal("", round(files[name][1]), "{:.0f}", floor, at_most=True).cell
    return Findings([table(["", "installed", "model", "bytes an image"], cells.values())])
