"""Teaching inspection: each picture, or one object in it, is a good part or an example of a defect."""

import dataclasses
import itertools
import math
import os
import statistics
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from edge.arrays import Bytes
from edge.engine import inspection
from edge.engine.segment import Region
from edge.errors import Advice, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, entry_name, free_name, label_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.imaging.kept import KEPT_SIDE, kept_picture
from edge.methods.inspection import (
    ADVISED_GOOD,
    DEFECT,
    FEWEST_GOOD,
    GOOD,
    LEAST_ASPECT,
    MOST_ASPECT,
    MOST_WINDOW,
    Inspector,
    Learned,
)
from edge.objects.background import Segmentation, background_of, extended, scene_size, taught_from
from edge.objects.places import place_of
from edge.recognition.inspection import LEAST_STRICTNESS, MOST_STRICTNESS, Inspection, is_strictness
from edge.results import Enrolment, Point
from edge.store.data import Background, GalleryData
from edge.store.pictures import Pictures
from edge.store.spool import Spool
from edge.teaching.changes import Change, Lesson
from edge.teaching.inspection_alignment import learn_template
from edge.teaching.inspection_fit import choose_limit, fit_normal, guarded
from edge.teaching.inspection_pictures import part_in, with_part

Data = GalleryData[Inspector]

MOST_PICTURES = 1000
ROOM = 1.3
"""The side of the square around a part, over the median diameter of the first good parts that were taught together."""
_SIZED = 9  # of those pictures
SCENE_PIXELS = 160 * 120
"""The empty scene need only show where parts lie, since they are cut from the frame itself."""

VERDICTS = {GOOD: GOOD, "ok": GOOD, DEFECT: DEFECT, "defects": DEFECT, "bad": DEFECT}
"""By the name of a folder."""
_SAY_WHICH = f"Say which with --label {GOOD} or --label {DEFECT}. Nothing was changed."


class Progress(str):
    """The warning that says how many more good pictures to teach. A page that shows so itself can leave it out."""


def started(method: str, crop: Crop | None) -> Data:
    return GalleryData(Inspector(), [], {}, crop, job="inspection")


def verdict_of(name: str) -> str:
    """GOOD or DEFECT, as a folder in a picture's label says. One with no label is good."""
    verdicts = {VERDICTS.get(folder.lower()) for folder in (label_of(name) or GOOD).split("/")}
    if len(said := [verdict for verdict in verdicts if verdict]) != 1:
        raise UsageError(
            f"{name} is labelled {label_of(name)}, but an inspected part is {GOOD} or {DEFECT}. {_SAY_WHICH}"
        )
    return said[0]


def entry_name_of(photo: Photo) -> str:
    """Its name under its verdict. A bad part must never be learned as good because a label was forgotten."""
    if label_of(photo.name) is None and isinstance(photo.picture, str | os.PathLike):
        folder = os.path.basename(os.path.dirname(os.path.abspath(photo.picture)))
        if VERDICTS.get(folder.lower()) == DEFECT:
            raise UsageError(f"{photo.name} has no label, which means {GOOD}, but its folder is {folder}. {_SAY_WHICH}")
    return entry_name(verdict_of(photo.name), photo.name)


def recropped(data: Data, crop: Crop | None, path: str = "") -> Data:
    """With another crop, for which its empty scene must be shown again."""
    if crop == data.crop:
        return data
    _check_no_parts(data, "change its crop")
    return dataclasses.replace(data, crop=crop, background=None)


def with_strictness(data: Data, strictness: object) -> Data:
    if not is_strictness(strictness):
        raise UsageError(
            f"The strictness must be from {LEAST_STRICTNESS:g} to {MOST_STRICTNESS:g}, not {strictness!r:.30}."
        )
    return data.with_settings(strictness=strictness)


def _parts(data: Data, names: Sequence[str]) -> Bytes:
    parts = np.empty((len(names), inspection.PART_BYTES), np.uint8)
    for part, name in zip(parts, names, strict=True):
        if name not in data.pictures:
            raise GalleryError("This gallery was shared without its pictures, so it cannot learn again.")
        part[:] = part_in(data.pictures[name], name)
    return parts


def learned(data: Data) -> Data:
    """With a model of all its pictures."""
    good, bad = ([name for name in data.names if verdict_of(name) == verdict] for verdict in (GOOD, DEFECT))
    if len(good) < FEWEST_GOOD:
        return dataclasses.replace(data, method=dataclasses.replace(data.method, learned=None))
    parts, flawed = _parts(data, good), _parts(data, bad)
    isolated = data.background is not None
    template = learn_template(parts, data.method.aspect, isolated)
    fit = fit_normal(parts, template, isolated)
    limit = choose_limit(fit.left_out, inspection.distortions_of(flawed, template, fit.normal, inspection.MOST_LIMIT))
    model = Learned(template, guarded(fit, parts, template, limit), limit, fit.left_out)
    return dataclasses.replace(data, method=dataclasses.replace(data.method, learned=model))


def without_scene(data: Data) -> Data:
    _check_no_parts(data, "lose its empty scene")
    return dataclasses.replace(data, background=None)


def _check_no_parts(data: Data, verb: str) -> None:
    if data.names:
        raise GalleryError(
            f"An inspection gallery cannot {verb} once it has parts, which are cut out already. "
            "Remove the parts first, or start another gallery."
        )


def _scene_of(jpeg: bytes, crop: Crop | None) -> Background:
    return background_of([jpeg], crop, scene_size(read_frame(jpeg, KEPT_SIDE, crop).cropped(crop).size, SCENE_PIXELS))


def _with_scenes(data: Data, photos: Iterable[Photo], on_error: OnError) -> tuple[Data, Enrolment]:
    background, done = data.background, Enrolment([], [])
    if background is None:
        _check_no_parts(data, "take an empty scene")
    for photo in photos:
        try:
            jpeg = kept_picture(photo.picture, data.crop)
        except PictureError as error:
            on_error(error)
            continue
        before = background
        background = extended(background, jpeg, data.crop) if background else _scene_of(jpeg, data.crop)
        if background is before:
            done.warnings.append(f"{photo.name} counts as the empty scene already.")
        else:
            done.names.append(photo.name)
    return dataclasses.replace(data, background=background), done


def _diameter(found: Segmentation, region: Region, frame: Frame) -> float:
    """Of the circle about an object's centre that holds it, in POSE_UNIT-ths of the frame's width."""
    (width, height), (rows, columns) = frame.size, found.labels.shape
    down, across = np.nonzero(found.mask(region))
    radii = np.hypot((across - across.mean()) / columns, (down - down.mean()) / rows * height / width)
    return (2 * float(radii.max()) + 1 / columns) * inspection.POSE_UNIT


class _Additions:
    """The photos of one change. One that the gallery has under the other label corrects that entry's label."""

    def __init__(self, data: Data, path: str, on_error: OnError, at: Point | None) -> None:
        self._data, self._model, self._on_error, self._at = data, data.method, on_error, at
        self._side, self._advice = Inspection(data).side, Advice()
        self._stored, self._added = Pictures.of(data.pictures), Spool(path)
        self._names, self._done = dict.fromkeys(data.names), Enrolment([], [])
        self._corrected: dict[str, str] = {}

    def made(self, photos: Iterable[Photo]) -> tuple[Data, Enrolment]:
        if self._data.background and not self._names:
            photos = self._sized(iter(photos), self._data.background)
        for photo in photos:
            name = entry_name_of(photo)
            if len(self._names) - len(self._corrected) >= MOST_PICTURES:
                raise UsageError(f"An inspection gallery holds {MOST_PICTURES:,} pictures. Nothing was added.")
            try:
                self._add(name, self._picture(name, photo))
            except PictureError as error:
                self._on_error(error)
        old, done = self._data, self._done
        if not done.names:
            return old, done
        data = dataclasses.replace(old, method=self._model, names=[*old.names, *self._added.pictures])
        data = learned(data.with_pictures(self._added.pictures).renamed(self._corrected))
        done.warnings.extend(_shortcomings(data, done.names))
        return data, done

    def _sized(self, photos: Iterator[Photo], background: Background) -> Iterator[Photo]:
        """The same photos, once the first few good parts have set the size of all. One may be a clump or a scrap."""
        first, found = list[Photo](), {GOOD: list[float](), DEFECT: list[float]()}
        for photo in photos:
            try:
                frame, name = self._whole(photo).cropped(self._data.crop), entry_name_of(photo)
                found[verdict_of(name)].append(_diameter(*self._found(name, frame, background), frame))
            except PictureError as error:
                self._on_error(error)
                continue
            first.append(photo)
            if len(found[GOOD]) == _SIZED:
                break
        if diameters := found[GOOD] or found[DEFECT]:
            self._model = Inspector(window=min(math.ceil(ROOM * statistics.median_low(diameters)), MOST_WINDOW))
        return itertools.chain(first, photos)

    def _whole(self, photo: Photo) -> Frame:
        return read_frame(photo.picture, max(self._side, KEPT_SIDE), self._data.crop)

    def _picture(self, name: str, photo: Photo) -> bytes:
        crop, whole = self._data.crop, self._whole(photo)
        frame = whole.cropped(crop)
        if background := self._data.background:
            part, at = self._object(name, frame, background)
        else:
            part, at = inspection.part_of(frame.planes, frame.space), None
            if not self._names:
                aspect = inspection.ASPECT_UNIT * frame.size[0] // frame.size[1]
                self._model = Inspector(min(max(aspect, LEAST_ASPECT), MOST_ASPECT))
        return with_part(kept_picture(whole, crop, at), part)

    def _found(self, name: str, frame: Frame, background: Background) -> tuple[Segmentation, Region]:
        """The object that a frame teaches."""
        at = self._at or frame.at
        found = taught_from(background, frame.thumbnail(background.size), at)
        if found.state == "changed":
            raise PictureError(
                f"{name} was not added: it does not show the empty scene. Teach that again if it has changed."
            )
        if not found.regions or (at and not found.at(at)):
            raise PictureError(
                f"{name} was not added: {'no object lies there' if at else 'it shows only the empty scene'}."
            )
        if not found.is_whole(region := found.taught(at)):
            raise PictureError(f"{name} was not added: the part touches the picture's edge.")
        return found, region

    def _object(self, name: str, frame: Frame, background: Background) -> tuple[Bytes, Point]:
        """The picture of that object, and its centre."""
        found, region = self._found(name, frame, background)
        share = _diameter(found, region, frame) / self._model.window
        if verdict_of(name) == GOOD and not 1 / ROOM**2 < share <= 1:
            raise PictureError(
                f"{name} was not added: its object is {ROOM * share:.0%} of the first parts' size. Keep parts apart."
            )
        rivals = [other for other in found.regions if found.is_whole(other) and 2 * other.cells > region.cells]
        if len(rivals) > 1 and not (self._at or frame.at):
            centre = "{:.2f},{:.2f}".format(*place_of(region, background.size, self._data.crop).centre)
            said = f"{name} shows {len(rivals)} parts, and the one at {centre} was taught."
            self._done.warnings.append(self._advice(said, "--at X,Y chooses another."))
        part = inspection.part_of(frame.planes, frame.space, (region, found.labels), self._model.window)
        return part, place_of(region, background.size, None).centre

    def _add(self, wanted: str, jpeg: bytes) -> None:
        again = self._added.name_of(jpeg)
        same = again or self._stored.name_of(jpeg)
        if same and (again or same in self._corrected or verdict_of(same) == verdict_of(wanted)):
            self._done.warnings.append(f"{wanted} counts once: the gallery has that picture already, as {same}.")
            return
        name = free_name(wanted, self._names)
        self._names[name] = None
        self._done.names.append(name)
        if same:
            self._corrected[same] = name
            self._done.warnings.append(f"The gallery had that picture as {same}, so it is relabelled to {name}.")
        else:
            self._added.add(name, jpeg)


def _shortcomings(data: Data, new: Sequence[str]) -> list[str]:
    """What the user should know after these entries were added."""
    good = [name for name in data.names if verdict_of(name) == GOOD]
    if not (model := data.method.learned):
        more = FEWEST_GOOD - len(good)
        return [Progress(f"It needs {more} more good picture{'s' * (more > 1)} to inspect. {ADVISED_GOOD} do best.")]
    bad = [name for name in new if verdict_of(name) == DEFECT]
    distortions = inspection.distortions_of(_parts(data, bad), model.template, model.normal, model.limit)
    missed = [name for name, distortion in zip(bad, distortions, strict=True) if distortion <= Inspection(data).limit]
    warnings = [f"{name} still passes: it differs no more than good parts do. Show the flaw larger." for name in missed]
    if len(good) < ADVISED_GOOD:
        warnings.append(
            Progress(
                f"It has {len(good)} good pictures. With {ADVISED_GOOD - len(good)} more it will see slighter flaws."
            )
        )
    return warnings


def with_photos(
    data: Data, path: str, photos: Iterable[Photo], on_error: OnError, lesson: Lesson
) -> tuple[Data, Enrolment]:
    """path: the gallery's, beside which many pictures may wait."""
    if lesson.backbone:
        raise UsageError("Inspection takes no backbone.")
    if lesson.background:
        return _with_scenes(data, photos, on_error)
    return _Additions(data, path, on_error, lesson.at).made(photos)


def added(change: Change, photos: Iterable[Photo], on_error: OnError, lesson: Lesson) -> tuple[Data, Enrolment]:
    return with_photos(change.stored.data, change.path, photos, on_error, lesson)
