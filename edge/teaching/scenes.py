"""Giving a gallery an empty scene, or taking that away."""

import dataclasses
from collections.abc import Iterable

from edge.errors import Advice, OnError, PictureError
from edge.imaging.folders import Photo
from edge.imaging.kept import kept_picture
from edge.objects.background import background_of, extended
from edge.recognition.encoder import encoder_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser, encoded_against
from edge.results import Enrolment
from edge.store.data import Background, GalleryData
from edge.teaching.learning import learned


def with_background(old: TableRecogniser, background: Background | None) -> GalleryData:
    """With another background. That changes what is cut out, so each entry with a picture is encoded again."""
    data, encoder = old.data, encoder_of(old.method, background)
    if encoder.rotations == old.encoder.rotations == 1:
        return dataclasses.replace(data, background=background)
    return learned(encoded_against(data, background), len(data.names))


def with_scenes(old: TableRecogniser, photos: Iterable[Photo], on_error: OnError) -> tuple[GalleryData, Enrolment]:
    """With these photos of the empty scene too."""
    background, done = old.data.background, Enrolment([], [])
    for photo in photos:
        try:
            jpeg = kept_picture(photo.picture, old.crop)
        except PictureError as error:
            on_error(error)
            continue
        if background is not None:
            before, background = background, extended(background, jpeg, old.crop)
            if background is before:
                done.warnings.append(f"{photo.name} counts as the empty scene already.")
                continue
        elif len(old.data.pictures) == len(old.names):
            background = background_of([jpeg], old.crop)
        else:
            background = background_of([jpeg], old.crop, old.method.thumbnail_size(frame_for(old, jpeg).size))
            done.warnings.append(
                "Entries that edge-export built keep no picture, so objects cannot be cut out of this background. "
                "To get that, build again with this gallery and its photos as the sources."
            )
        done.names.append(photo.name)
    if not done.names:
        return old.data, done
    new = TableRecogniser(with_background(old, background))
    advice = Advice()
    done.warnings.extend(
        advice(f"{name} shows only the empty scene, so nothing will match it.", "edge-query remove forgets it.")
        for name, jpeg in new.data.pictures.items()
        if new.detect(new.thumbnail(frame_for(new, jpeg))).empty
    )
    return new.data, done
