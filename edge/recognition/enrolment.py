"""Adding entries to a gallery file and removing them, with no trainer."""

import dataclasses
import datetime
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edge.arrays import Arrays
from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, free_name, label_of, name_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, shrunk
from edge.objects.background import background_of, extended
from edge.recognition.encoder import encoder_of
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser, open_tables
from edge.recognition.threshold import fitted, look_alikes
from edge.store.atomic import locked
from edge.store.builtin import general
from edge.store.container import is_onnx
from edge.store.data import Background, GalleryData
from edge.store.schema import write_gallery

KEPT_SIDE = 384


class Enrolment(NamedTuple):
    """names: the new entries. warnings: what the user should know, a sentence each."""

    names: list[str]
    warnings: list[str]


def entry_name(label: str | None, name: str) -> str:
    """The name that gives a picture this label. With no label, the name's own folder part is its label."""
    if label == "":
        raise UsageError("A label cannot be empty.")
    return name_of(name if label is None else f"{label}/{name.rpartition('/')[2]}")


def default_name(picture: Picture) -> str:
    """A file's own name, or else the time."""
    if isinstance(picture, str | os.PathLike):
        return os.path.basename(picture)
    return datetime.datetime.now().isoformat(timespec="milliseconds")


def kept_picture(picture: Picture, crop: Crop | None) -> bytes:
    """The whole picture as a JPEG, shrunk until the longer side of its part in crop has 384 pixels."""
    jpeg = io.BytesIO()
    shrunk(picture, KEPT_SIDE, crop).save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()


def _opened(path: str) -> TableRecogniser:
    if is_onnx(path):
        raise GalleryError(
            f"{path} is an ONNX graph, which cannot be changed. "
            "Change the msgpack gallery, then run edge-export convert again."
        )
    return open_tables(path)


def _started(path: str, crop: Crop | None) -> TableRecogniser:
    if not path.lower().endswith(".msgpack"):
        raise UsageError(f"There is no gallery {path}, and a new one's name must end in .msgpack.")
    return TableRecogniser(encoder_of(general()).empty(crop))


def _saved(data: GalleryData, path: str) -> TableRecogniser:
    write_gallery(data, path)
    return TableRecogniser(data, os.path.getsize(path))


def create(path: str, crop: Crop | None = None) -> None:
    """Write a gallery with no entries, on the built-in model."""
    with locked(path):
        if os.path.exists(path):
            raise GalleryError(f"{path} exists already.")
        _saved(_started(path, crop).data, path)


def _with_photos(old: TableRecogniser, photos: Iterable[Photo], on_error: OnError) -> tuple[GalleryData, Enrolment]:
    pictures, taken, done = dict(old.data.pictures), set(old.names), Enrolment([], [])
    stored_as = {jpeg: name for name, jpeg in pictures.items()}

    def entries() -> Iterator[tuple[str, Arrays]]:
        for photo in photos:
            try:
                thumbnail = old.thumbnail(frame_for(old, photo.picture))
                jpeg = kept_picture(photo.picture, old.crop)
            except PictureError as error:
                on_error(error)
                continue
            view, empty = old.view(thumbnail)
            if empty:
                on_error(EdgeError(f"{photo.name} was not added: it shows only the empty scene."))
                continue
            entry, same = old.encoder.entry(thumbnail), stored_as.get(jpeg)
            for position in old.nearest(old.encode(view), 4).positions.tolist():
                if all(column[position].tobytes() == entry[key].tobytes() for key, column in old.data.columns.items()):
                    same = same or old.names[position]
            if same is not None:
                on_error(EdgeError(f"{photo.name} was not added: the gallery has that picture already, as {same}."))
                continue
            name = free_name(photo.name, taken)
            if name != photo.name:
                done.warnings.append(f"Another picture is named {photo.name}, so this one is {name}.")
            pictures[name], stored_as[jpeg] = jpeg, name
            taken.add(name)
            done.names.append(name)
            yield name, entry

    data = fitted(dataclasses.replace(old.data.extended(entries()), pictures=pictures))
    for pair in look_alikes(TableRecogniser(data), range(len(old.names), len(data.names))):
        done.warnings.append(
            f"{' and '.join(pair)} are hard to tell apart. Show more of what differs, or use one label."
        )
    return data, done


def _against(old: TableRecogniser, background: Background | None) -> GalleryData:
    """With another background. That changes what is cut out, so each entry with a picture is encoded again."""
    data, encoder = old.data, encoder_of(old.method, background)
    if encoder.rotations == old.encoder.rotations == 1:
        return dataclasses.replace(data, background=background)
    new = TableRecogniser(encoder.empty(old.crop))

    def entry(position: int, name: str) -> Arrays:
        if name in data.pictures:
            return encoder.entry(new.thumbnail(frame_for(new, data.pictures[name])))
        return {key: column[position] for key, column in data.columns.items()}

    columns = new.data.extended((name, entry(position, name)) for position, name in enumerate(data.names)).columns
    return dataclasses.replace(data, background=background, columns=columns)


def _with_scenes(old: TableRecogniser, photos: Iterable[Photo], on_error: OnError) -> tuple[GalleryData, Enrolment]:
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
    new = TableRecogniser(fitted(_against(old, background)))
    done.warnings.extend(
        f"{name} shows only the empty scene, so nothing will match it."
        for name, jpeg in new.data.pictures.items()
        if new.view(new.thumbnail(frame_for(new, jpeg)))[1]
    )
    return new.data, done


def enrol(
    path: str, photos: Iterable[Photo], on_error: OnError, background: bool = False, crop: Crop | None = None
) -> tuple[TableRecogniser, Enrolment]:
    """Add photos to the gallery at path in one write, starting it on the built-in model if there is none.

    on_error: gets each photo that cannot be read or is there already. The rest are still added.
    background: the photos show the empty scene.
    crop: for a new gallery.
    Other writers wait while the photos are read.
    """
    with locked(path):
        old = _opened(path) if os.path.exists(path) or is_onnx(path) else _started(path, crop)
        if crop not in (None, old.crop):
            raise UsageError(f"{path} has its crop already. Only edge-export build can give it another.")
        data, done = (_with_scenes if background else _with_photos)(old, photos, on_error)
        return _saved(data, path) if done.names else old, done


def remove(
    path: str, names: Sequence[str], label: str | None = None, background: bool = False
) -> tuple[TableRecogniser, list[str]]:
    """Remove named entries and those of a label: all of them or, if one is absent, none."""
    if not names and label is None and not background:
        raise UsageError("Say what to remove: names, a label or the background.")
    with locked(path):
        old, doomed = _opened(path), dict.fromkeys(map(name_of, names))
        if absent := doomed.keys() - set(old.names):
            raise GalleryError(
                f"{path} has no entry named {', '.join(sorted(absent))}. Nothing was removed. "
                "edge-query info --names lists the entries, and --label removes all of a label."
            )
        if label is not None:
            labelled = dict.fromkeys(name for name in old.names if label_of(name) == name_of(label))
            if not labelled:
                raise GalleryError(f"{path} has no label {label}. Nothing was removed.")
            doomed |= labelled
        data = old.data.without(doomed)
        if background:
            if data.background is None:
                raise GalleryError(f"{path} has no empty scene. Nothing was removed.")
            if old.encoder.rotations > 1 and len(data.pictures) < len(data.names):
                raise GalleryError(
                    f"{path} keeps no pictures of the entries that build cut out of its empty scene. "
                    "Remove those too, or build their photos under another name. Nothing was removed."
                )
            data = _against(TableRecogniser(data), None)
        return _saved(fitted(data), path), list(doomed)
