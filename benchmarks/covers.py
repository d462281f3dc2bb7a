"""The keypoints method on book covers, on covers pasted into photos, and on objects and places."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks.alterations import trading_card
from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, goals_table
from benchmarks.orb import Orb
from edge import Gallery
from edge.arrays import Bytes
from edge.imaging.folders import Photo, label_of
from edge.methods import Method
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import encoder_of
from edge.store.builtin import general, general_keypoints
from edge.store.data import GalleryData
from export.evaluation.tables import table

VGA = 640, 480
PASTES = 3


def taught(photos: Iterable[tuple[str, Any]], data: GalleryData | None = None) -> GalleryData:
    """A gallery on the built-in vocabulary, or data, with an entry for each named picture."""
    data = data or encoder_of(general_keypoints()).empty()
    tables = Gallery.of(data).tables
    thumbnails = ((name, tables.thumbnail(frame_for(tables, picture))) for name, picture in photos)
    return data.extended((name, tables.method.entry(thumbnail)) for name, thumbnail in thumbnails)


def pixels(photo: Photo) -> Bytes:
    return np.asarray(Image.open(str(photo.picture)).convert("RGB"))


def pasted(cover: Bytes, ground: Bytes, random: np.random.Generator) -> Bytes:
    """A VGA frame with the cover a third of its height, at any place and turn, and tilted by up to 30°."""
    scale = VGA[1] / 3 / len(cover)
    small = cv2.resize(cover, None, fx=1.5 * scale, fy=1.5 * scale, interpolation=cv2.INTER_AREA)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * small.shape[1::-1]
    turn, axis = random.uniform(0, 2 * np.pi, 2)
    tilt = np.radians(random.uniform(0, 30)) * np.array([np.cos(axis), np.sin(axis), 0])
    rotation = cv2.Rodrigues(np.array([0, 0, turn]))[0] @ cv2.Rodrigues(tilt)[0]
    placed = (corners - corners.mean(0)) / 1.5 @ rotation[:, :2].T
    seen = placed[:, :2] / (1 + placed[:, 2:] / VGA[0])
    seen += random.uniform(abs(seen).max(0), VGA - abs(seen).max(0))
    homography = cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))
    frame = np.array(ImageOps.fit(Image.fromarray(ground), VGA))
    return cv2.warpPerspective(small, homography, VGA, frame, borderMode=cv2.BORDER_TRANSPARENT)


def deck_goals(bench: Bench) -> list[Goal]:
    """Half of a deck is taught, and all of it is pasted into photos."""
    arts, grounds = (spread(bench.photos(half, ["wang"]), 120) for half in ("gallery", "queries"))
    cards = [(f"{number}/front.jpg", trading_card(pixels(art), number)) for number, art in enumerate(arts)]
    gallery, random = Gallery.of(taught(cards[::2])), np.random.default_rng(0)
    shots = [(name, pasted(card, pixels(ground), random)) for (name, card), ground in zip(cards, grounds, strict=True)]
    impostors = float(np.mean([gallery.search(picture).known for _, picture in shots[1::2]]))
    return [
        Goal("a deck in one frame, half taught: named", _named(gallery, shots[::2]), "{:.1%}"),
        Goal("the other half accepted", impostors, "{:.1%}"),
    ]


def _named(gallery: Gallery, queries: Iterable[tuple[str, Bytes]]) -> float:
    return float(np.mean([gallery.search(picture).label == label_of(name) for name, picture in queries]))


def _left_out(data: GalleryData, queries: Sequence[tuple[str, Bytes]]) -> Iterator[bool]:
    for name, picture in queries:
        others = data.without([other for other in data.names if label_of(other) == label_of(name)])
        yield Gallery.of(others).search(picture).known


def _top_1(bench: Bench, name: str, half: str, method: Method) -> float:
    """A walk's frames are in the same order, and a match within two frames is right."""
    stored, asked = bench.photos("gallery", [name]), bench.photos(half, [name])
    gallery = Gallery.of(taught(stored, encoder_of(method).empty()))
    found = [gallery.search(photo.picture, 1).matches[0] for photo in asked]
    if found[0].label is None:
        return float(np.mean([abs(gallery.names.index(match.name) - at) <= 2 for at, match in enumerate(found)]))
    return float(np.mean([match.label == label_of(photo.name) for match, photo in zip(found, asked, strict=True)]))


def run(bench: Bench) -> Findings:
    covers = [(photo.name, pixels(photo)) for photo in bench.photos("gallery", ["covers"])]
    queries = [(photo.name, pixels(photo)) for photo in bench.photos("queries", ["covers"])]
    grounds, random = spread(bench.photos("queries", ["wang"]), len(covers) * PASTES), np.random.default_rng(0)
    small = [
        (name, pasted(cover, pixels(ground), random))
        for (name, cover), ground in zip(covers * PASTES, grounds, strict=False)
    ]
    dim = [(name, (picture // 8 + random.normal(20, 1.5, picture.shape)).astype(np.uint8)) for name, picture in queries]
    data = taught(covers)
    others = taught((f"other {n}.jpg", photo.picture) for n, photo in enumerate(bench.photos("gallery")))
    crowd = taught(covers, others)  # last, where long lists are cut off
    gallery, orb = Gallery.of(data), Orb([cover for _, cover in covers])
    entry_bytes = (os.path.getsize(bench.saved(crowd)) - os.path.getsize(bench.saved(data))) / (
        len(crowd.names) - len(covers)
    )

    def by_orb(asked: Sequence[tuple[str, Bytes]]) -> float:
        found = ((name, orb.search(picture)) for name, picture in asked)
        return float(np.mean([at is not None and label_of(covers[at][0]) == label_of(name) for name, at in found]))

    share = "{:.1%}"
    sets = {
        "phone photos": (queries, 0.93, 0.98),
        "an eighth of the contrast, with noise": (dim, None, None),
        "pasted into photos": (small, 0.75, 0.92),
    }
    rows = (
        [title, Goal(title, _named(gallery, asked), share, floor, target).cell, share.format(by_orb(asked))]
        for title, (asked, floor, target) in sets.items()
    )

    def beside_signature(title: str, name: str, half: str = "queries") -> Goal:
        ours, theirs = (_top_1(bench, name, half, method) for method in (general_keypoints(), general()))
        return Goal(f"{title}, top-1; the target is the signature's", ours, share, target=theirs)

    goals = [
        Goal(
            "accepted with their own entry left out", sum(_left_out(data, queries)) / len(queries), share, 0.01, 0, True
        ),
        Goal(
            f"named among {len(crowd.names) - len(covers):,} other photos",
            _named(Gallery.of(crowd), queries),
            share,
            0.9,
            0.96,
        ),
        *deck_goals(bench),
        beside_signature("ukbench", "ukbench"),
        beside_signature("gardens-point", "gardens-point"),
        beside_signature("night", "gardens-point", "queries-night"),
        Goal("bytes an entry, with its name", entry_bytes, "{:,.0f}", 5000, 2500, at_most=True),
    ]
    return Findings([table(["covers named", "keypoints", "ORB with LSH"], rows), goals_table(goals)])
