"""Small galleries of every kind that has a graph of its own, and the comparison of a graph with its gallery."""

import dataclasses
import functools

import numpy as np
import pytest
from PIL import Image

from edge import Gallery
from edge.imaging.folders import Photo
from edge.methods.signature import Projection
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from export.convert import save_graph
from export.trainers import train
from export.trainers.photos import Photos, every_core
from tests.support import scene

KINDS = {
    "signature": ("signature", {}),
    "signature-paired": ("signature", {}),
    "signature-halved": ("signature", {}),
    "color": ("color", {"sizes": "64,7,256"}),
    **{
        f"{method}-{encoder}": (method, {"encoder": encoder, "sizes": sizes, "training_photos": 1})
        for method, sizes in {"vq": "64", "msvq": "32+16,8+5,8+8", "mrvq": "32+32"}.items()
        for encoder in ("lookup", "exact")
    },
    "region": ("region", {}),
    "region-roots": ("region", {"leaves": 1, "regions": 16}),
    "region-trees": ("region", {"leaves": 5, "mean_size": 2}),
    "region-fixed": ("region", {"leaves": 3, "fixed_size": True, "regions": 1, "raw_variance": True}),
}


def trained(kind, pictures):
    name, options = KINDS[kind]
    with every_core() as executor:
        photos = Photos([Photo(f"{n}.jpg", picture) for n, picture in enumerate(pictures)], executor, pytest.fail)
        return train(name, photos, options, seed=0)


@functools.cache
def method_of(kind):
    if kind == "signature-halved":
        kept = np.arange(64) < 32
        halves = (
            Projection(weights * kept[:, None], offsets * kept)
            for weights, offsets in (general().colour, general().grey)
        )
        return dataclasses.replace(general(), colour=next(halves), grey=next(halves))
    if KINDS[kind][0] == "signature":
        return dataclasses.replace(general(), paired=kind == "signature-paired")
    return trained(kind, [scene(seed) for seed in range(3)])


def holding(empty, pictures):
    """Empty contents, with pictures by name."""
    gallery = Gallery.of(empty)
    entries = ((name, gallery.tables.encoder.entry(gallery.thumbnail(picture))) for name, picture in pictures.items())
    return empty.extended(entries)


@functools.cache
def contents_of(kind):
    """Four things in three views, one of them again, which makes a tie, and a flat picture."""
    pictures = {f"thing{seed}/{view}.jpg": scene(seed, view) for seed in range(4) for view in range(3)}
    pictures |= {"again.jpg": scene(0, 0), "flat/grey.png": Image.new("RGB", (64, 48), "grey")}
    return holding(encoder_of(method_of(kind)).empty(), pictures)


def repeated(contents, count):
    """With its entries over and over."""
    columns = {name: np.resize(column, (count, *column.shape[1:])) for name, column in contents.columns.items()}
    return dataclasses.replace(contents, names=[f"label{n // 100}/{n}.jpg" for n in range(count)], columns=columns)


def queries():
    """Stored, seen again, a stranger, upright, grey, flat, and the extremes of every table."""
    random = np.random.default_rng(0)
    corners = random.choice(np.array([0, 255], np.uint8), (128, 128, 3))
    return [
        scene(0, 0),
        scene(1, 5),
        scene(9),
        scene(2, 4, size=(240, 320)),
        scene(3, 4).convert("L"),
        *(Image.new("RGB", (64, 48), colour) for colour in ("grey", "#878787", "black", "white", "blue")),
        corners,
        corners[:4, :4].repeat(32, 0).repeat(32, 1),
        random.integers(0, 256, (128, 128, 3), np.uint8),
    ]


def graph_of(contents, folder):
    """The contents as an opened ONNX gallery."""
    save_graph(contents, str(folder / "gallery.onnx"))
    return Gallery.open(folder / "gallery.onnx")


def expected_outputs(contents, thumbnail, k):
    """What the graph must give, by the runtime's own kernels."""
    gallery = Gallery.of(contents)
    result, code = gallery.answer(thumbnail, k), gallery.tables.encode(thumbnail)
    verdict = {
        "known": result.known,
        "confidence": np.float32(result.confidence),
        "empty": result.empty,
        "baseline": gallery.tables.self_distortion(code),
    }
    return gallery.recogniser.nearest(code, k)._asdict() | verdict | {"code": code}


def assert_same_outputs(session, contents, thumbnail, k=5):
    """session: onnxruntime's, or the reference evaluator."""
    expected = expected_outputs(contents, thumbnail, k)
    outputs = session.run(list(expected), {"thumbnail": thumbnail, "k": np.array([k])})
    np.testing.assert_equal(dict(zip(expected, outputs, strict=True)), expected)
    assert outputs[-1].dtype == expected["code"].dtype
    return expected
