"""A Raspberry Pi camera's settings, kept in the gallery, so that it sees the scene as it did when it was taught."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edge.errors import GalleryError, Note
from edge.gallery import Gallery
from edge.sources.capture import CameraSettings, Exposure, Source
from edge.sources.feed import is_picamera
from edge.sources.sharing import shared_feed


def stored_camera(gallery: Gallery) -> CameraSettings:
    """They are among a gallery's facts, which an ONNX graph keeps too."""
    try:
        stored = gallery.recogniser.info().get("camera", {})
        exposure, focus, flicker = map(stored.get, CameraSettings._fields)
        checked = Source("picamera", exposure=exposure and Exposure(*exposure), focus=focus, flicker=flicker)
        return checked.camera_settings
    except (AttributeError, TypeError, ValueError):
        raise GalleryError(f"{gallery.path} holds impossible camera settings.", "Copy it again.") from None


def with_stored(source: Source, gallery: Gallery, on_note: Note = lambda note: None) -> Source:
    """The source, with the gallery's camera settings wherever it has none of its own."""
    if not is_picamera(source):
        return source
    stored = stored_camera(gallery)
    if source.lock_exposure or source.auto_exposure:
        stored = CameraSettings(flicker=stored.flicker)
    if stored.exposure and not source.exposure:
        on_note("The camera holds the exposure that the gallery was taught with. --auto-exposure lets it go.")
    return dataclasses.replace(source, **_given(stored) | _given(source.camera_settings))


def _given(settings: CameraSettings) -> dict[str, Any]:
    return {name: value for name, value in settings._asdict().items() if value is not None}


def store_camera(path: str, settings: CameraSettings) -> None:
    """Put these in the place of the gallery's camera settings."""
    from edge.teaching.changes import changing  # a watch only reads, and need not load the writers

    with changing(path) as change:
        change.save(change.stored.data.with_settings(camera=_given(settings) or None))


@contextmanager
def teaching_from(source: Source, path: str, on_note: Note) -> Iterator[Source]:
    """The source as the gallery at path wants it. If the block succeeds, the gallery keeps any new settings."""
    if not is_picamera(source):
        yield source
        return
    before = CameraSettings()
    if os.path.exists(path):
        gallery = Gallery.open(path)
        before, source = stored_camera(gallery), with_stored(source, gallery)
    if source.lock_exposure:
        source = dataclasses.replace(source, lock_exposure=False)
        with shared_feed(source, None, on_note) as feed:
            if feed.camera is None:
                on_note("A running watch has the camera, so its exposure was not locked again.")
            source = dataclasses.replace(source, **_given(feed.camera.settle() if feed.camera else before))
    yield source
    if source.camera_settings != before and os.path.exists(path):
        store_camera(path, source.camera_settings)
        on_note(f"{path} keeps the camera's settings, for watch and add to use.")
