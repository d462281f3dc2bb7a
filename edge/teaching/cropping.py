"""Giving a gallery another crop. Each kept picture is cut down to it, and its entry is encoded again."""

import dataclasses

from edge.errors import GalleryError, PictureError
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.imaging.kept import cut_down
from edge.jobs import JOBS, teaching_of
from edge.objects import boxes
from edge.objects.background import background_of, taught_from
from edge.objects.places import place_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.results import Box
from edge.store.data import Background, GalleryData
from edge.store.spool import Spool
from edge.teaching.changes import changing
from edge.teaching.learning import encoded_against, learned

_WHOLE = Crop(*boxes.WHOLE)
_SAME_OBJECT = 0.5  # the least overlap of its boxes under the two crops
_ROUNDING = 0.005  # of the crop, by which a box of whole cells may stand out of it


def taught_box(tables: TableRecogniser, frame: Frame, crop: Crop | None = None) -> Box | None:
    """Where the object lies that a cropped frame teaches, if one is cut out. crop: the part that the frame is of."""
    background = tables.data.background
    if not (background and tables.job == "objects"):
        return None
    found = taught_from(background, tables.thumbnail(frame), frame.at)
    return place_of(found.taught(frame.at), background.size, crop).box if found.regions else None


def _check_kept(data: GalleryData, crop: Crop | None) -> None:
    """Refuse a crop that needs more than the gallery has kept."""
    scenes, looks = (data.background.pictures, data.background.looks) if data.background else ((), ())
    if len(data.pictures) < len(data.names) or len(scenes) < len(looks):
        raise GalleryError(
            "The crop cannot change: this gallery does not keep the pictures to encode again.",
            "Build it from its photos with edge-export build --crop.",
        )
    for jpegs, what, remedy in (
        (data.pictures.values(), "The taught pictures hold", "remove them"),
        (scenes, "The empty scene holds", "forget the empty scene"),
    ):
        try:
            for jpeg in jpegs:
                (crop or _WHOLE).within(read_frame(jpeg, 1).part or _WHOLE)
        except PictureError:
            cause = f"{what} only what was inside the crop at the time."
            raise GalleryError(cause, f"Stay inside that, or {remedy} first.") from None


def _cut(jpeg: bytes, crop: Crop | None) -> bytes:
    return cut_down(jpeg, crop) if crop else jpeg


def _background(data: GalleryData, crop: Crop | None) -> Background | None:
    if (old := data.background) is None:
        return None
    scenes = [_cut(jpeg, crop) for jpeg in old.pictures]
    size = read_frame(scenes[0], max(old.size), crop).cropped(crop).size
    return background_of(scenes, crop, None if data.job == "objects" else data.method.thumbnail_size(size))


def _cuts_off(crop: Crop | None, before: Box | None, after: Box | None) -> bool:
    """before, after: where a picture's taught object lies under the old crop and under this one."""
    if before is None:
        return False
    stands_out = boxes.inset(before, crop or _WHOLE) < -_ROUNDING
    return stands_out or after is None or boxes.overlap(before, after) < _SAME_OBJECT


def recropped(data: GalleryData, crop: Crop | None, path: str) -> GalleryData:
    """For the jobs that rank entries. path: the gallery's."""
    if not JOBS[data.job].crops_lessons:
        return dataclasses.replace(data, crop=crop)
    _check_kept(data, crop)
    kept = Spool(path)
    for name in data.names:
        kept.add(name, _cut(data.pictures[name], crop))
    cut = data.with_pictures(kept.pictures)
    new = encoded_against(dataclasses.replace(cut, crop=crop), _background(data, crop), data.job)
    both = TableRecogniser(data), TableRecogniser(new)
    for name in data.names if data.job == "objects" else ():
        if _cuts_off(crop, *(taught_box(one, frame_for(one, one.data.pictures[name]), one.crop) for one in both)):
            raise GalleryError(f"That crop cuts off the thing in {name}.", "Widen it, or remove that picture.")
    return learned(dataclasses.replace(new, cohort=data.cohort))


def set_crop(path: str, crop: Crop | None) -> None:
    """Raises GalleryError, with nothing changed, if the gallery would lose an entry or a part of its object."""
    with changing(path) as change:
        old = change.stored
        if not old.takes("crop"):
            raise GalleryError(f"{path} is for the {old.job} job, which cannot do that.")
        if crop != old.crop:
            change.save(teaching_of(old.job).recropped(old.data, crop, path))
