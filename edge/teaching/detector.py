"""Teaching the detector. A gallery keeps its marked pictures, and learns from all of them again at each change."""

import dataclasses
import functools
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from edge.arrays import Array
from edge.engine.detect import MOST_CELLS, RADIUS
from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, free_name, name_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame, to_image
from edge.imaging.kept import comment_of, jpeg_of
from edge.imaging.labels import Labels
from edge.imaging.marks import Mark, MarkReader, checked_marks
from edge.methods.detector import MOST_LABELS, MOST_THINGS, untaught
from edge.recognition.detector import WHOLE, Detection
from edge.results import Enrolment
from edge.store.data import GalleryData
from edge.store.pictures import Pictures
from edge.store.spool import Spool
from edge.teaching.changes import Change, Lesson
from edge.teaching.detector_fit import fitted
from edge.teaching.detector_views import Marked

Marks = Mapping[str, Sequence[Mark]]
"""By the names of their pictures."""

_KEPT_SIDE = 1024  # pixels, unless the things need more
_KEPT_RADIUS = 4 * RADIUS  # pixels that a small thing keeps
_LEAST_RADIUS = 3  # pixels


def started(method: str, crop: Crop | None) -> GalleryData[Any]:
    """Every peak that passes the learned limit is counted, unless the user stores a least confidence."""
    marks = {"marks": np.zeros((0, 0, 5), np.uint16)}
    return GalleryData(untaught(), [], marks, crop, settings={"min_confidence": 0.0}, job="detector")


def _cropped(data: GalleryData[Any], name: str, side: int) -> Frame:
    return read_frame(data.pictures[name], side, data.crop).cropped(data.crop)


def _marked(data: GalleryData[Any], name: str, rows: Array) -> Marked:
    """rows: its marks, as the column has them."""
    size = Image.open(io.BytesIO(data.pictures[name])).size
    left, top, right, bottom = data.crop or (0, 0, 1, 1)
    scale = np.divide(size, max(size)) / (right - left, bottom - top)
    places = (rows[:, 1:] / WHOLE - (left, top, 0, 0)) * np.tile(scale, 2)
    return Marked(functools.partial(_cropped, data, name), size, np.column_stack([rows[:, 0], places]))


def _check_kept(data: GalleryData[Any], marks: Marks) -> None:
    if absent := [name for name in marks if name not in data.pictures]:
        raise GalleryError(
            f"This gallery does not keep the picture {absent[0]}, so it cannot learn again.",
            "Change the gallery that it was made from.",
        )


def with_marks(data: GalleryData[Any], marks: Marks) -> GalleryData[Any]:
    """A gallery of these of its pictures, with a detector fitted to them."""
    _check_kept(data, marks)
    labels = sorted({mark.label for own in marks.values() for mark in own})
    if len(labels) > MOST_LABELS:
        raise UsageError(f"A detector has at most {MOST_LABELS} labels, and this would have {len(labels):,}.")
    column = np.zeros((len(marks), max(map(len, marks.values()), default=0), 5), np.uint16)
    for rows, own in zip(column, marks.values(), strict=True):
        rows[: len(own), 0] = [labels.index(mark.label) for mark in own]
        places = np.array([mark[1:] for mark in own]).reshape(-1, 4)
        rows[: len(own), 1:] = np.round(places * WHOLE).clip((0, 0, 1, 1), WHOLE)
    pictures = [_marked(data, name, rows[: len(marks[name])]) for name, rows in zip(marks, column, strict=True)]
    model = fitted(pictures, labels, np.random.default_rng(0)) if labels else untaught()
    data = dataclasses.replace(data, method=model, names=list(marks), columns={"marks": column})
    return data.with_settings(training=None)


def learned(data: GalleryData[Any]) -> GalleryData[Any]:
    return with_marks(data, Detection(data).marks_by_picture())


def _admitted(labels: Labels, label: str) -> str:
    return labels.admitted(f"{name_of(label)}/")[:-1]


def _kept(picture: Picture, marks: Sequence[Mark], crop: Crop | None) -> tuple[bytes, float]:
    """The JPEG of a picture's part in crop, and its usual thing's radius in that."""
    left, top, right, bottom = crop or (0, 0, 1, 1)
    sizes = np.array([mark[3:] for mark in marks]).reshape(-1, 2) / (right - left, bottom - top)
    small = np.quantile(sizes.max(1), 0.1) / 2 if marks else 1
    longest = min(max(_KEPT_SIDE, round(_KEPT_RADIUS / small)), MOST_CELLS)
    image = to_image(read_frame(picture, longest // 2, crop).cropped(crop or Crop(0, 0, 1, 1)), longest, "YCbCr")
    jpeg = jpeg_of(image, 92, subsampling="4:4:4", comment=comment_of(crop, None))
    return jpeg, float(np.median(sizes @ image.size)) / 4 if marks else _KEPT_RADIUS


def _alike(first: Sequence[Mark], second: Sequence[Mark]) -> bool:
    def stored(marks: Sequence[Mark]) -> set[tuple[object, ...]]:
        return {(label, *(round(value * WHOLE) for value in place)) for label, *place in marks}

    return stored(first) == stored(second)


class Additions:
    """The pictures of one change. One that the gallery has already gets its new marks in the place of the old.

    keeps_marks: such a picture is passed over instead.
    """

    def __init__(self, old: GalleryData[Any], path: str, keeps_marks: bool = False) -> None:
        self._keeps_marks = keeps_marks
        self.marks: dict[str, Sequence[Mark]] = dict(Detection(old).marks_by_picture())
        self.done, self._old, self._added = Enrolment([], []), old, Spool(path)
        self._stored, self._labels = Pictures.of(old.pictures), Labels(f"{label}/" for label in old.method.labels)

    def add(self, photo: Photo, marks: Sequence[Mark], as_kept: bytes | None = None) -> None:
        """Raises PictureError if this picture alone is refused. as_kept: its JPEG, if a gallery has made that."""
        crop = self._old.crop
        marks = [
            mark._replace(label=_admitted(self._labels, mark.label))
            for mark in dict.fromkeys(marks)
            if not crop or all(0 <= at <= 1 for at in crop.inner((mark.x, mark.y)))
        ]
        if len(marks) > MOST_THINGS:
            raise PictureError(f"{photo.name} was not added: it has {len(marks):,} marks, over {MOST_THINGS:,}.")
        jpeg, radius = _kept(photo.picture, marks, crop)
        jpeg = as_kept or jpeg
        if radius < _LEAST_RADIUS:
            across = f"{2 * radius:.1f} pixels across, and need {2 * _LEAST_RADIUS}"
            raise PictureError(f"{photo.name} was not added: its marks are {across}.")
        same = isinstance(photo.picture, bytes) and self._stored.name_of(photo.picture)
        same = same or self._added.name_of(jpeg) or self._stored.name_of(jpeg)
        if same and self._keeps_marks:
            if not _alike(self.marks[same], marks):
                self.done.warnings.append(f"{same} keeps the marks that it had. edge-query add gives it the file's.")
            return
        if same and _alike(self.marks[same], marks):
            raise PictureError(f"{photo.name} was not added: the gallery has that picture already, as {same}.")
        name = same or free_name(photo.name.rpartition("/")[2], self.marks)
        if same:
            self.done.warnings.append(f"The gallery had that picture as {same}, and now has its new marks.")
        else:
            self._added.add(name, jpeg)
        self.marks[name] = marks
        self.done.names.append(name)

    def add_gallery(self, data: GalleryData[Any]) -> None:
        """Its pictures are cut down to a narrower crop. Raises GalleryError if they lack some of this one."""
        marks = Detection(data).marks_by_picture()
        _check_kept(data, marks)
        try:
            for name, own in marks.items():
                jpeg = data.pictures[name]
                self.add(Photo(name, jpeg), own, jpeg if data.crop == self._old.crop else None)
        except PictureError as error:
            raise GalleryError(str(error), "Stay inside the old crop, or remove its pictures first.") from None

    def add_files(self, photos: Iterable[Photo], on_error: OnError, lesson: Lesson) -> None:
        """Each with the lesson's marks, or else with those of its text file."""
        reader, given = MarkReader(), None if lesson.marks is None else checked_marks(lesson.marks)
        for photo in photos:
            try:
                if given is not None or lesson.background:
                    self.add(photo, given or [])
                elif isinstance(photo.picture, str | os.PathLike):
                    self.add(photo, reader.marks_of(photo.picture, lesson.label))
                else:
                    raise EdgeError(f"{photo.name} has no marks. Tap its things in edge-query serve, or give marks.")
            except PictureError as error:
                on_error(error)
        if reader.unnamed:
            self.done.warnings.append(
                "No classes.txt or data.yaml names the classes, so the labels are their numbers. "
                "edge-query relabel --label 0 --to NAME renames one."
            )

    def made(self) -> GalleryData[Any]:
        return with_marks(self._old.with_pictures(self._added.pictures), self.marks)


def added(
    change: Change, photos: Iterable[Photo], on_error: OnError, lesson: Lesson
) -> tuple[GalleryData[Any], Enrolment]:
    """The empty scene is a picture with no marks."""
    if lesson.at or lesson.backbone:
        raise UsageError("A detector learns from marks, so it takes neither a point nor a backbone.")
    additions = Additions(change.stored.data, change.path)
    additions.add_files(photos, on_error, lesson)
    return additions.made() if additions.done.names else change.stored.data, additions.done


def recropped(data: GalleryData[Any], crop: Crop | None, path: str) -> GalleryData[Any]:
    """Marks outside the crop go. path: the gallery's."""
    bare = dataclasses.replace(started("detector", crop), settings=data.settings, removed=data.removed)
    additions = Additions(bare, path, keeps_marks=True)
    additions.add_gallery(data)
    return additions.made()


def remove(change: Change, names: Sequence[str], label: str | None) -> list[str]:
    """Forget pictures, and a label's marks, whose things then count as ground. Returns what went."""
    marks = Detection(change.stored.data).marks_by_picture()
    left = {name: [mark for mark in own if mark.label != label] for name, own in marks.items() if name not in names}
    change.save(with_marks(change.stored.data.without(names), left))
    return [*names, *([label] if label else [])]


def relabel(change: Change, names: Sequence[str], label: str | None, to: str) -> dict[str, str]:
    """Give `to` to a label's marks, and to all the marks of some pictures. Returns each new label by the old."""
    marks = Detection(change.stored.data).marks_by_picture()
    to = _admitted(Labels(f"{other}/" for other in change.stored.labels if other != label), to)
    moved = {mark.label: to for name in names for mark in marks[name]} | ({label: to} if label else {})
    new = {
        name: [mark._replace(label=to) if name in names or mark.label == label else mark for mark in own]
        for name, own in marks.items()
    }
    if new != marks:
        change.save(with_marks(change.stored.data, new))
    return moved
