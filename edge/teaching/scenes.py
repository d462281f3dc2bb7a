"""Giving a gallery an empty scene, or taking that away."""

import dataclasses
from collections.abc import Iterable

from edge.engine.segment import LONGEST
from edge.errors import Advice, GalleryError, OnError, PictureError
from edge.imaging.folders import Photo
from edge.imaging.images import read_frame
from edge.imaging.kept import kept_picture
from edge.objects.background import background_of
from edge.objects.empty_scene import things_in
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser, encoder_of
from edge.results import Enrolment
from edge.store.data import Background, GalleryData
from edge.teaching.learning import encoded_against, learned


def with_background(data: GalleryData, background: Background | None, job: str) -> GalleryData:
    """With another background and job. Where that changes what is cut out, it learns again."""
    if job == data.job == "whole":
        return dataclasses.replace(data, background=background)
    return learned(encoded_against(data, background, job))


def without_scene(data: GalleryData) -> GalleryData:
    if data.job != "whole" and len(data.pictures) < len(data.names):
        raise GalleryError(
            "This gallery keeps no pictures of some entries that were cut out of its empty scene. "
            "Remove those too, or build their photos under another name. Nothing was removed."
        )
    return with_background(data, None, "whole")


def with_scenes(old: TableRecogniser, photos: Iterable[Photo], on_error: OnError) -> tuple[GalleryData, Enrolment]:
    """With these photos of the empty scene too."""
    background, job, done = old.data.background, old.job, Enrolment([], [])
    advice = Advice()
    for photo in photos:
        try:
            jpeg = kept_picture(photo.picture, old.crop)
        except PictureError as error:
            on_error(error)
            continue
        if background is not None:
            before, background = background, encoder_of(old.method, background, job).with_scene(jpeg, old.crop)
            if background is before:
                done.warnings.append(f"{photo.name} counts as the empty scene already.")
                continue
        elif len(old.data.pictures) == len(old.names):
            background, job = background_of([jpeg], old.crop), "objects"
        else:
            background = background_of([jpeg], old.crop, old.method.thumbnail_size(frame_for(old, jpeg).size))
            done.warnings.append(
                "Entries that edge-export built keep no picture, so objects cannot be cut out of this background. "
                "To get that, build again with this gallery and its photos as the sources."
            )
        done.names.append(photo.name)
        scene = read_frame(jpeg, LONGEST, old.crop).cropped(old.crop).thumbnail(background.size)
        if things := things_in(scene, old.crop):
            said = "The empty scene seems to hold a thing, at {:.2f},{:.2f}.".format(*things[0])
            done.warnings.append(advice(said, "Unless that belongs there, clear it away, and replace the scene."))
    if not done.names:
        return old.data, done
    new = TableRecogniser(with_background(old.data, background, job))
    done.warnings.extend(
        advice(f"{name} shows only the empty scene, so nothing will match it.", "edge-query remove forgets it.")
        for name, jpeg in new.data.pictures.items()
        if new.encoder.is_empty(new.thumbnail(frame_for(new, jpeg)))
    )
    return new.data, done
