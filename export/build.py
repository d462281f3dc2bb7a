"""From sources to a gallery file: train, encode, write."""

import dataclasses
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np

from edge.arrays import Arrays, Bytes
from edge.engine.topk import NO_LIMIT
from edge.errors import EdgeError, OnError, PictureError, UsageError, require, stop
from edge.gallery import CropLike
from edge.imaging.folders import Photo
from edge.imaging.frame import Crop, Frame
from edge.methods import Method
from edge.methods.signature import Signature
from edge.methods.signature_backbone import Backbone
from edge.objects.background import background_of, segment
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.store.atomic import locked
from edge.store.container import Revision, is_onnx
from edge.store.data import GalleryData
from edge.store.schema import write_gallery
from edge.teaching.impostors import impostors_of, surveyed, with_impostors
from export import detector, inspection
from export.inputs.recipe import Recipe
from export.inputs.relearning import is_asked_for
from export.inputs.replacing import check_nothing_lost, replaced_gallery
from export.inputs.sources import Galleries, Sources, gather, open_galleries, some
from export.trainers import train
from export.trainers.photos import Photos, every_core

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _listed(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def assemble(photos: Photos, method: Method, kept: Container[str] = ()) -> GalleryData:
    """Encode photos with a trained method, by the runtime's own code.

    As in teaching, a photo of the empty scene, or one that could not be found again, is named and left out,
    unless its name is in kept.
    """
    encoder, background = encoder_of(method, photos.background), photos.background

    def encode(_: int, frame: Frame) -> tuple[Arrays, str | None]:
        thumbnail = encoder.thumbnail(frame)
        entry = encoder.entry(thumbnail, frame.at)
        if background is not None and segment(background, thumbnail).empty:
            return entry, "it shows only the empty scene. Each of those needs --background."
        return entry, encoder.objection(thumbnail, entry)

    sources: list[int] = []

    def entries() -> Iterator[tuple[str, Arrays]]:
        for position, (entry, why) in photos.frames(encode, encoder.side, "encoding"):
            name = photos.photos[position].name
            if why and name not in kept:
                photos.leave_out(position, PictureError(f"{name} was left out: {why}"))
            else:
                sources.append(position)
                yield name, entry

    data = encoder.empty(photos.crop).extended(entries())
    mined, describer = [sources[at] for at in surveyed(data, range(len(sources)))], encoder.method
    if not isinstance(describer, Signature):
        return data

    def describe(_: int, frame: Frame) -> Bytes:
        thumbnail = encoder.thumbnail(frame)
        return np.array([describer.describe(one) for one in (thumbnail, *impostors_of(thumbnail))])

    described = photos.frames(describe, encoder.side, "finding impostors", mined)
    return with_impostors(data, describer, (rows for _, rows in described))


@dataclasses.dataclass
class _Build:
    """What stays the same while a build reads its sources, which it does again if they change meanwhile."""

    paths: list[str]
    backgrounds: list[str]
    crop: Crop | None
    output: str
    executor: Executor
    on_error: OnError
    progress: bool
    method_name: str

    def read(self, galleries: Galleries) -> tuple[Sources, Photos, dict[str, Any]]:
        """The sources, their photos and the settings to keep. It refuses if the output would lose anything."""
        found = gather(
            self.paths, galleries, self.backgrounds, self.crop, self.executor, self.on_error, self.method_name
        )
        earlier = [gallery.data for gallery in galleries.values()]
        if old := replaced_gallery(self.output):
            check_nothing_lost(self.output, old, found)
            earlier.insert(0, old)
            found.removed |= old.removed
        if found.empty_scenes and is_onnx(self.output):
            from export.graphs.limits import refuse_empty_scene  # onnx takes a while to import

            refuse_empty_scene()
        background = background_of(found.empty_scenes, found.crop) if found.empty_scenes else None
        named = [Photo(*photo) for photo in found.photos.items()]
        photos = Photos(named, self.executor, self.on_error, found.taught_crop, self.progress, background)
        return found, photos, {key: value for data in reversed(earlier) for key, value in data.settings.items()}

    def encode(self, method: Method, found: Sources, photos: Photos, settings: dict[str, Any]) -> GalleryData:
        if is_onnx(self.output):
            from export.graphs.limits import check_size  # onnx takes a while to import

            check_size(TableRecogniser(encoder_of(method, photos.background).empty(found.crop)), list(found.photos))
        data = assemble(photos, method, found.owed)
        found.check_kept(data.names)
        return dataclasses.replace(
            data,
            crop=found.crop,
            pictures=found.taught,
            settings=settings,
            origins=found.origins,
            removed=found.removed,
        )


def _once_each(on_error: OnError) -> OnError:
    told = set()

    def tell(error: EdgeError) -> None:
        if str(error) not in told:
            told.add(str(error))
            on_error(error)

    return tell


def _with_backbone_read(recipe: Recipe, output: str, on_note: Callable[[str], None]) -> Recipe:
    """With the model itself in the place of a backbone's path."""
    model = recipe.options.get("backbone")
    if model and is_onnx(output):
        raise UsageError(f"{output} would be an ONNX graph, which cannot hold a backbone. Name a .msgpack file.")
    if not isinstance(model, str | os.PathLike):
        return recipe
    backbone = Backbone.read(model)
    for note in backbone.notes:
        on_note(note)
    return dataclasses.replace(recipe, options={**recipe.options, "backbone": backbone})


def _workers(scheduler: str | None) -> AbstractContextManager[Executor]:
    if not scheduler:
        return every_core()
    cluster = require("export.trainers.cluster", "cluster", "--scheduler").cluster
    return cast(AbstractContextManager[Executor], cluster(scheduler))


def _trained(recipe: Recipe, given: Recipe, photos: Photos) -> Method:
    try:
        return train(recipe.method_name, photos, recipe.options, recipe.seed or 0)
    except EdgeError as error:
        if carried := [f"--{name.replace('_', '-')}" for name in recipe.options if name not in given.options]:
            error.args = (f"{error} The gallery was trained with {', '.join(carried)}, which --reset drops.",)
        raise


def build(
    sources: Paths,
    output: str | os.PathLike[str],
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    crop: CropLike = None,
    seed: int | None = None,
    threshold: int | None = None,
    on_error: OnError = stop,
    progress: bool = False,
    backgrounds: Paths = (),
    reset: bool = False,
    scheduler: str | None = None,
    on_note: Callable[[str], None] = lambda note: None,
    min_confidence: float | None = None,
) -> GalleryData[Any]:
    """Train a method on the sources' photos and write their gallery. A failure leaves the old file as it was.

    sources: folders, photos, videos, and galleries whose entries are to be trained on and kept.
    options: the method's own, by the names of its flags.
    crop: by default that of a gallery among the sources.
    threshold, min_confidence: either is stored, to decide what is known.
    on_error: gets each unreadable photo. If it returns, the rest are still done.
    backgrounds: photos of a fixed camera's empty scene, or folders of them.
    scheduler: the address of a Dask cluster that is to decode and encode the photos.
    reset: do not take what is not given (method, options, seed, threshold) from a gallery among the sources.
    on_note: gets what the user should know, a sentence at a time.
    """
    output, paths = os.fspath(output), _listed(sources)
    if not output.lower().endswith((".msgpack", ".onnx")):
        raise UsageError(f"The gallery's name must end in .msgpack or .onnx, and {output} does not.")
    if threshold is not None and not (type(threshold) is int and 0 <= threshold <= NO_LIMIT):
        raise UsageError(f"The threshold must be a whole number from 0 to {NO_LIMIT:,}, not {threshold!r}.")
    acceptance = Acceptance.of(threshold, min_confidence)
    if is_asked_for("detector", method, paths):
        if options or scheduler or seed is not None or threshold is not None:
            raise UsageError("Of the options of build, a detector takes --crop, --background and --min-confidence.")
        part = crop and Crop.of(crop)
        return detector.build_detector(paths, output, part, _listed(backgrounds), acceptance, on_error, on_note)
    if is_asked_for("inspection", method, paths):
        if options or scheduler or seed is not None or acceptance != STORED:
            raise UsageError("Of the options of build, inspection takes only --crop and --background.")
        return inspection.build_inspection(
            paths, output, crop and Crop.of(crop), _listed(backgrounds), on_error, on_note
        )
    with locked(output):
        revision, galleries = Revision.of(output), open_galleries(paths, output)
    given = Recipe(method, options or {}, seed, threshold)

    def recipe_after(galleries: Galleries, on_note: Callable[[str], None]) -> Recipe:
        return given.after(*next(iter(galleries.items())), on_note) if galleries and not reset else given

    recipe = _with_backbone_read(recipe_after(galleries, on_note), output, on_note)
    with _workers(scheduler) as executor:
        part, on_error = crop and Crop.of(crop), _once_each(on_error)
        job = _Build(paths, _listed(backgrounds), part, output, executor, on_error, progress, recipe.method_name)
        found, photos, settings = job.read(galleries)
        trained = _trained(recipe, given, photos)
        data = job.encode(trained, found, photos, settings)
        with locked(output):
            if Revision.of(output) != revision:  # it was taught meanwhile, and this time other writers wait
                galleries = open_galleries(paths, output)
                recipe = dataclasses.replace(recipe, threshold=recipe_after(galleries, lambda note: None).threshold)
                found, photos, settings = job.read(galleries)
                data = job.encode(trained, found, photos, settings)
            data = data.with_settings(findings=None, training=recipe.setting, threshold=recipe.threshold)
            if acceptance != STORED:
                data = data.with_settings(**acceptance._asdict())
            _write(data, output, list(galleries))
    if found.left_out:
        on_note(f"Left out, as removed earlier: {some(found.left_out)}. edge-query add brings one back.")
    return data


def _write(data: GalleryData, output: str, made_from: list[str]) -> None:
    if is_onnx(output):
        from export.convert import save_graph

        save_graph(data, output, made_from)
    else:
        write_gallery(data, output, made_from)
