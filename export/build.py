"""From sources to a gallery file: train, encode, fit the threshold, write."""

import dataclasses
import os
from collections.abc import Container, Iterable, Mapping
from typing import Any

from edge.arrays import Arrays
from edge.errors import OnError, PictureError, UsageError, stop
from edge.gallery import CropLike
from edge.imaging.frame import Crop, Frame
from edge.kernels.topk import NO_LIMIT
from edge.methods import DEFAULT, Method
from edge.objects.background import background_of, segment
from edge.recognition.encoder import encoder_of
from edge.recognition.tables import TableRecogniser
from edge.recognition.threshold import fitted
from edge.store.atomic import locked
from edge.store.container import is_onnx
from edge.store.data import GalleryData
from edge.store.schema import write_gallery
from export.sources import Sources, check_replaceable, gather
from export.trainers import train
from export.trainers.photos import Photos, every_core

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _listed(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def assemble(photos: Photos, method: Method, kept: Container[str] = ()) -> GalleryData:
    """Encode photos with a trained method, by the runtime's own code, and fit the threshold.

    As in teaching, a photo of the empty scene is named and left out, unless its name is in kept.
    """
    encoder = encoder_of(method, photos.background)

    def entry(position: int, frame: Frame) -> Arrays:
        name, thumbnail = photos.photos[position].name, encoder.thumbnail(frame)
        if photos.background and name not in kept and segment(photos.background, thumbnail).empty:
            raise PictureError(f"{name} was left out: it shows only the empty scene. Each of those needs --background.")
        return encoder.entry(thumbnail)

    entries = photos.frames(entry, encoder.side, "encoding")
    return fitted(encoder.empty(photos.crop).extended((photos.photos[position].name, row) for position, row in entries))


def _save(contents: GalleryData, sources: Sources, output: str) -> None:
    with locked(output):
        check_replaceable(output, sources)  # again: something may have been taught meanwhile
        if is_onnx(output):
            from export.convert import save_graph

            save_graph(contents, output)
        else:
            write_gallery(contents, output)


def build(
    sources: Paths,
    output: str | os.PathLike[str],
    method: str = DEFAULT,
    options: Mapping[str, Any] | None = None,
    crop: CropLike = None,
    seed: int = 0,
    threshold: int | None = None,
    on_error: OnError = stop,
    progress: bool = False,
    backgrounds: Paths = (),
) -> GalleryData:
    """Train a method on the sources' photos and write their gallery. A failure leaves the old file as it was.

    sources: folders, photos, videos, and galleries whose taught entries are to be trained on and kept.
    options: the method's own, by the names of its flags.
    crop: by default that of a gallery among the sources.
    threshold: stored in place of the fitted one.
    on_error: gets each unreadable photo. If it returns, the rest are still done.
    backgrounds: photos of a fixed camera's empty scene, or folders of them.
    """
    output = os.fspath(output)
    if not output.lower().endswith((".msgpack", ".onnx")):
        raise UsageError(f"The gallery's name must end in .msgpack or .onnx, and {output} does not.")
    if threshold is not None and not (type(threshold) is int and 0 <= threshold <= NO_LIMIT):
        raise UsageError(f"The threshold must be a whole number from 0 to {NO_LIMIT:,}, not {threshold!r}.")
    found = gather(_listed(sources), _listed(backgrounds), crop and Crop.of(crop), on_error)
    with locked(output):
        check_replaceable(output, found)
    background = background_of(found.empty_scenes, found.crop) if found.empty_scenes else None
    with every_core() as executor:
        photos = Photos(found.photos, executor, on_error, found.crop, progress, background)
        trained = train(method, photos, options or {}, seed)
        if is_onnx(output):
            from export.graphs.limits import check_size

            check_size(
                TableRecogniser(encoder_of(trained, background).empty(found.crop)),
                [photo.name for photo in found.photos],
            )
        contents = assemble(photos, trained, found.owed)
    found.check_kept(contents.names)
    contents = dataclasses.replace(contents, pictures=found.taught)
    if threshold is not None:
        contents = dataclasses.replace(contents, threshold=threshold, threshold_fixed=True)
    _save(contents, found, output)
    return contents
