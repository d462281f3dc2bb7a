"""Teaching the jobs that rank entries: each picture, or one object in it, becomes an entry."""

import dataclasses
from collections.abc import Iterable

from edge.arrays import Arrays, Bytes
from edge.engine.segment import Region
from edge.errors import Advice, EdgeError, OnError, PictureError
from edge.imaging.folders import CameraPhoto, Photo, free_name, label_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.imaging.kept import kept_picture
from edge.imaging.silhouette import Silhouette
from edge.methods.signature_backbone import backbone_of
from edge.objects.background import taught_from
from edge.objects.places import place_of
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.results import Enrolment, Point
from edge.store.builtin import BUILT_IN
from edge.store.data import GalleryData
from edge.store.migration import version_1
from edge.store.pictures import Pictures
from edge.store.spool import Spool
from edge.teaching.advice import warnings_after
from edge.teaching.changes import Change, Lesson
from edge.teaching.cropping import recropped as recropped
from edge.teaching.learning import learned as learned
from edge.teaching.learning import with_backbone
from edge.teaching.scenes import with_scenes
from edge.teaching.scenes import without_scene as without_scene


def started(method: str, crop: Crop | None) -> GalleryData:
    return encoder_of(BUILT_IN[method]()).empty(crop)


class Pointed(str):
    """The warning that says which object lay at the given point. A page that showed the tap can leave it out."""


def _choice(old: TableRecogniser, name: str, thumbnail: Bytes, at: Point | None, advice: Advice) -> str | None:
    """What the user should know of which object a picture teaches. Raises PictureError if there is none."""
    background = old.data.background
    if not isinstance(at, Silhouette) and old.encoder.is_empty(thumbnail):
        raise PictureError(f"{name} was not added: it shows only the empty scene.")
    if not (background and old.job == "objects"):
        how, remedy = old.encoder.pointing_is_futile
        return at and advice(f"{name} was taught {how}", remedy)
    found = taught_from(background, thumbnail, at)
    if found.state == "changed":
        remedy = "Teach that again if it has changed."
        return advice(f"{name} was taught whole: it does not show the empty scene.", remedy)

    def centre(region: Region) -> str:
        return "{:.2f},{:.2f}".format(*place_of(region, background.size, old.crop).centre)

    if at and not found.at(at):
        places = " or ".join(map(centre, found.regions))
        raise PictureError(f"{name} was not added: no object lies there. Try {places}.")
    if len(found.regions) == 1:
        return None
    said = f"{name} shows {len(found.regions)} objects, and the one at {centre(found.taught(at))} was taught."
    return Pointed(said) if at else advice(said, "--at X,Y chooses another.")


def _held_as(old: TableRecogniser, picture: Picture, entry: Arrays, view: Bytes) -> str | None:
    """The name of an entry that has this picture's code or, as learning changes codes, version 1's JPEG of it."""
    positions, distances = old.nearest(old.encoder.code_of(view), 4)
    for position in positions.tolist():
        if all(column[position].tobytes() == entry[key].tobytes() for key, column in old.data.columns.items()):
            return old.names[position]
    if not len(distances) or distances[0] > old.copy_gap:
        return None
    return Pictures.of(old.data.pictures).name_of(version_1.kept_picture(picture))


class _Additions:
    """The photos of one change. One that the gallery has under another label corrects that entry's label."""

    def __init__(self, change: Change, on_error: OnError, at: Point | None) -> None:
        self._old, self._on_error, self._at = change.tables, on_error, at
        self._stored, self._added = Pictures.of(self._old.data.pictures), Spool(change.path)
        self._taken, self._origins = set(self._old.names), dict(self._old.data.origins)
        self._corrected: dict[str, str] = {}
        self._done, self._advice = Enrolment([], []), Advice()

    def made(self, photos: Iterable[Photo]) -> tuple[GalleryData, Enrolment]:
        old, done = self._old.data, self._done
        data = old.extended(filter(None, map(self._entry, photos)))
        if not done.names:
            return old, done
        data = dataclasses.replace(data.with_pictures(self._added.pictures), origins=self._origins)
        if self._corrected:
            data = data.renamed(self._corrected)
        new, positions = learned(data), range(len(old.names), len(data.names))
        unlearned = new if backbone_of(data.method) else data  # a new backbone has no weights until it has learned
        done.warnings.extend(warnings_after(new, unlearned, positions, set(map(label_of, done.names)), self._advice))
        return new, done

    def _entry(self, photo: Photo) -> tuple[str, Arrays] | None:
        """A photo's new entry, with its name. None if the photo is refused, or is a correction."""
        old = self._old
        try:
            crop = old.crop if isinstance(photo, CameraPhoto) else old.taught_crop
            frame = read_frame(photo.picture, old.side, crop).cropped(crop)
            thumbnail, point = old.thumbnail(frame), self._at or frame.at
            jpeg = kept_picture(photo.picture, crop, self._at)
            choice = _choice(old, photo.name, thumbnail, point, self._advice)
            entry = old.encoder.entry(thumbnail, point)
            if objection := old.encoder.objection(thumbnail, entry):
                raise PictureError(f"{photo.name} was not added: {objection}")
        except PictureError as error:
            self._on_error(error)
            return None
        again = self._added.name_of(jpeg)
        same = again or self._stored.name_of(jpeg)
        same = same or _held_as(old, photo.picture, entry, old.encoder.stored_views(thumbnail, point)[0])
        if same and (again or same in self._corrected or label_of(photo.name) in (None, label_of(same))):
            self._on_error(EdgeError(f"{photo.name} was not added: the gallery has that picture already, as {same}."))
            return None
        name = free_name(photo.name, self._taken)
        self._taken.add(name)
        self._done.names.append(name)
        if choice:
            self._done.warnings.append(choice)
        if same:
            self._corrected[same] = name
            self._done.warnings.append(f"The gallery had that picture as {same}, so it is relabelled to {name}.")
            return None
        self._added.add(name, jpeg)
        if name != photo.name:
            self._origins[name] = photo.name
            self._done.warnings.append(f"Another picture is named {photo.name}, so this one is {name}.")
        return name, entry


def added(change: Change, photos: Iterable[Photo], on_error: OnError, lesson: Lesson) -> tuple[GalleryData, Enrolment]:
    """A new backbone is saved first, in a write of its own."""
    old = change.tables.data
    if lesson.backbone and (joined := with_backbone(old, lesson.backbone, change.path)) is not old:
        change.save(joined)
    if lesson.background:
        return with_scenes(change.tables, photos, on_error)
    return _Additions(change, on_error, lesson.at).made(photos)
