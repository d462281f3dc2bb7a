"""What the parts share: the real photos, and galleries of any size that are made from them once a run."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageOps

from benchmarks.peers import PEERS, SHRUNK, Peer
from edge.arrays import Arrays, Bytes
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.methods import FAMILIES, Method
from edge.recognition.tables import encoder_of
from edge.store.data import GalleryData
from edge.store.schema import write_gallery
from export.evaluation.compare import BEST_REGION, Candidate
from export.evaluation.evaluate import find_queries
from export.trainers import train
from export.trainers.photos import Photos, every_core

T = TypeVar("T")

SETS = ("wang", "grocery", "ukbench", "gardens-point")

METHODS = [method for method in FAMILIES if method != "keypoints"]
"""Those that describe a whole picture. The keypoints method has parts of its own."""

SYSTEMS = {
    **{method: Candidate(method) for method in METHODS},
    "region 5.41": BEST_REGION,
}


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most count of the items, evenly spaced."""
    return [items[n] for n in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def yuv420(pixels: Bytes) -> Bytes:
    """An RGB array as a camera would deliver it: full-range planes, one after another."""
    luma, *chroma = Image.fromarray(pixels).convert("YCbCr").split()
    return np.concatenate([np.asarray(plane).ravel() for plane in (luma, *(plane.reduce(2) for plane in chroma))])


@dataclass(frozen=True)
class Bench:
    """data: the folder of the four sets. model: MobileNet. scratch: a folder that lasts for the run."""

    data: Path
    model: Path
    scratch: Path
    quick: bool = False
    _methods: dict[str, Method] = field(default_factory=dict)
    _galleries: dict[tuple[str, int], GalleryData] = field(default_factory=dict)
    _peers: dict[str, tuple[Peer, Arrays]] = field(default_factory=dict)

    def sized(self, count: int) -> int:
        """A gallery's size, which is far less in a quick run."""
        return max(count // 100, 20) if self.quick else count

    def rounds(self, count: int) -> int:
        return 1 if self.quick else count

    def photos(self, half: str, sets: Sequence[str] = SETS) -> list[Photo]:
        """The photos in each set's `gallery` or `queries` folder."""
        found = [photo for name in sets for photo in find_queries([self.data / name / half], stop)]
        return spread(found, 30) if self.quick else found

    @cached_property
    def frames(self) -> list[Bytes]:
        """Sixteen 640×480 RGB arrays, from query photos of all the sets."""
        images = (Image.open(str(photo.picture)).convert("RGB") for photo in spread(self.photos("queries"), 16))
        return [np.asarray(ImageOps.fit(image, (640, 480))) for image in images]

    @cached_property
    def jpegs(self) -> list[str]:
        """The paths of those frames, as JPEGs."""
        paths = [str(self.scratch / f"vga-{number}.jpg") for number in range(len(self.frames))]
        for path, frame in zip(paths, self.frames, strict=True):
            Image.fromarray(frame).save(path, quality=90)
        return paths

    @property
    def jpeg(self) -> str:
        return self.jpegs[0]

    @cached_property
    def _pool(self) -> list[Frame]:
        return [read_frame(photo.picture, 128) for photo in self.photos("gallery")]

    def views(self, count: int) -> Iterator[Frame]:
        """Pictures that all differ: the gallery photos in turn, each time another crop of 50 to 100% a side."""
        random = np.random.default_rng(0)
        for number in range(count):
            extent = random.uniform(0.5, 1, 2)
            corner = random.random(2) * (1 - extent)
            yield self._pool[number * 7919 % len(self._pool)].cropped(Crop(*corner, *(corner + extent)))

    def method(self, system: str) -> Method:
        """One of SYSTEMS, trained on 200 of the gallery photos."""
        if system not in self._methods:
            candidate = SYSTEMS[system]
            with every_core() as executor:
                photos = Photos(spread(self.photos("gallery"), 200), executor, stop)
                self._methods[system] = train(candidate.method, photos, candidate.options, seed=0)
        return self._methods[system]

    def gallery(self, system: str = "signature", count: int = 10_000) -> GalleryData:
        """A gallery of `sized(count)` views, each encoded by the method itself."""
        if (system, count) not in self._galleries:
            encoder = encoder_of(self.method(system))
            empty = encoder.empty()
            with every_core() as executor:
                views = self.views(self.sized(count))
                entries = executor.map(lambda frame: encoder.entry(encoder.thumbnail(frame)), views)
                self._galleries[system, count] = empty.extended((name_of(n), entry) for n, entry in enumerate(entries))
        return self._galleries[system, count]

    def peer(self, name: str) -> tuple[Peer, Arrays]:
        """One of PEERS, and its gallery of 10,000. That repeats 250 photos: a peer's scan takes as long for any."""
        if name not in self._peers:
            peer = (PEERS | SHRUNK)[name](str(self.model))
            photos = spread(self.photos("gallery"), 250)
            stored = dict(peer.store(np.array([peer.describe(peer.read(str(photo.picture))) for photo in photos])))
            stored["rows"] = np.resize(stored["rows"], (self.sized(10_000), stored["rows"].shape[1]))
            self._peers[name] = peer, stored
        return self._peers[name]

    def new_path(self) -> str:
        """For a gallery, in a folder of its own."""
        return os.path.join(tempfile.mkdtemp(dir=self.scratch), "gallery.msgpack")

    def saved(self, data: GalleryData) -> str:
        """The path of a gallery's file."""
        path = self.new_path()
        write_gallery(data, path)
        return path


def name_of(number: int) -> str:
    return f"label{number // 100:04}/{number:07}.jpg"
