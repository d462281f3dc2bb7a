"""Giving a gallery another crop. Its kept pictures stay as they are, and each entry is encoded again from its own."""

import dataclasses

from edge.arrays import Arrays
from edge.errors import GalleryError, PictureError
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import read_frame
from edge.objects import boxes
from edge.objects.background import background_of, segment
from edge.objects.places import place_of
from edge.recognition.changes import changing
from edge.recognition.encoder import encoder_of
from edge.recognition.learning import learned
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser
from edge.results import Box
from edge.store.data import Background, GalleryData

_WHOLE = Crop(*boxes.WHOLE)
_SAME_OBJECT = 0.5  # the least overlap of its boxes under the two crops
_ROUNDING = 0.005  # of the crop, by which a box of whole cells may stand out of it


def taught_box(tables: TableRecogniser, frame: Frame, crop: Crop | None = None) -> Box | None:
    """Where the object lies that a cropped frame teaches, if one is cut out. crop: the part that the frame is of."""
    background = tables.data.background
    if not (background and background.cuts_out):
        return None
    found = segment(background, tables.thumbnail(frame))
    return place_of(found.taught(frame.at), background.size, crop).box if found.regions else None


def _check_kept(data: GalleryData, crop: Crop | None) -> None:
    """Refuse a crop that needs more than the gallery has kept."""
    if len(data.pictures) < len(data.names) or (data.background and not data.background.pictures):
        raise GalleryError(
            "The crop cannot change: this gallery does not keep the pictures to encode again.",
            "Build it from its photos with edge-export build --crop.",
        )
    scenes = data.background.pictures if data.background else ()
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


def _background(data: GalleryData, crop: Crop | None) -> Background | None:
    if (old := data.background) is None:
        return None
    size = read_frame(old.pictures[0], max(old.size), crop).cropped(crop).size
    return background_of(old.pictures, crop, None if old.cuts_out else data.method.thumbnail_size(size))


def set_crop(path: str, crop: Crop | None) -> None:
    """Raises GalleryError, with nothing changed, if the gallery would lose an entry or a part of its object."""
    with changing(path) as change:
        old, data = change.tables, change.tables.data
        if crop == old.crop:
            return
        _check_kept(data, crop)
        background = _background(data, crop)
        new = TableRecogniser(encoder_of(data.method, background).empty(crop))

        def entry(name: str) -> Arrays:
            frame = frame_for(new, data.pictures[name])
            if before := taught_box(old, frame_for(old, data.pictures[name]), old.crop):
                after = taught_box(new, frame, crop)
                is_cut = boxes.inset(before, crop or _WHOLE) < -_ROUNDING
                if is_cut or not after or boxes.overlap(before, after) < _SAME_OBJECT:
                    raise GalleryError(f"That crop cuts off the thing in {name}.", "Widen it, or remove that picture.")
            return new.encoder.entry(new.thumbnail(frame), frame.at)

        columns = new.data.extended((name, entry(name)) for name in data.names).columns
        cropped = dataclasses.replace(data, crop=crop, background=background, columns=columns)
        change.save(learned(cropped, len(data.names)))
