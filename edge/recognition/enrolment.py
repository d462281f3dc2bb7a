"""Adding entries to a gallery file and removing them, with no trainer."""

import dataclasses
import datetime
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from edge.arrays import Arrays
from edge.errors import EdgeError, GalleryError, PictureError, UsageError
from edge.imaging.folders import label_of, name_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, shrunk
from edge.objects.background import Background
from edge.recognition.threshold import fitted, look_alikes
from edge.store.atomic import locked
from edge.store.container import is_onnx
from edge.store.data import GalleryData
from edge.store.names import free_name

KEPT_SIDE = 384


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture, and the name that it is to have in a gallery."""

    name: str
    picture: Picture


@dataclass(frozen=True, eq=False)
class Enrolment:
    """names: the new entries. warnings: what the user should know, a sentence each."""

    contents: GalleryData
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


def _general(path: str, crop: Crop | None) -> GalleryData:
    from edge.methods.signature import general

    if not path.lower().endswith(".msgpack"):
        raise UsageError(f"There is no gallery {path}, and a new one's name must end in .msgpack.")
    return GalleryData.empty(general(), crop)


def _refuse_onnx(path: str) -> None:
    if is_onnx(path):
        raise GalleryError(
            f"{path} is an ONNX graph, which cannot be changed. "
            "Change the msgpack gallery, then run edge-export convert again."
        )


def create(path: str, crop: Crop | None = None) -> None:
    """Write a gallery with no entries, on the built-in model."""
    with locked(path):
        if os.path.exists(path):
            raise GalleryError(f"{path} exists already.")
        _general(path, crop).save(path)


def _with_photos(contents: GalleryData, photos: Iterable[Photo], on_error: Callable[[EdgeError], None]) -> Enrolment:
    pictures, taken = dict(contents.taught), set(contents.names)
    stored_as = {jpeg: name for name, jpeg in pictures.items()}
    names: list[str] = []
    warnings = []

    def entries() -> Iterator[tuple[str, Arrays]]:
        for photo in photos:
            try:
                thumbnail = contents.thumbnail(contents.frame(photo.picture))
                jpeg = kept_picture(photo.picture, contents.crop)
            except PictureError as error:
                on_error(error)
                continue
            subject, empty = contents.subject(thumbnail)
            if empty:
                on_error(EdgeError(f"{photo.name} was not added: it shows only the empty scene."))
                continue
            entry = contents.entry(thumbnail)
            twin = stored_as.get(jpeg)
            for position in contents.index.nearest(contents.method.encode(subject), 4).positions.tolist():
                if all(column[position].tobytes() == entry[key].tobytes() for key, column in contents.columns.items()):
                    twin = twin or contents.names[position]
            if twin is not None:
                on_error(EdgeError(f"{photo.name} was not added: the gallery has that picture already, as {twin}."))
                continue
            name = free_name(photo.name, taken)
            if name != photo.name:
                warnings.append(f"Another picture is named {photo.name}, so this one is {name}.")
            pictures[name], stored_as[jpeg] = jpeg, name
            taken.add(name)
            names.append(name)
            yield name, entry

    extended = fitted(dataclasses.replace(contents.extended(entries()), pictures=pictures))
    for label, rival in look_alikes(extended, range(len(contents.names), len(extended.names))):
        warnings.append(f"{label} and {rival} are hard to tell apart. Show more of what differs, or use one label.")
    return Enrolment(extended, names, warnings)


def _against(contents: GalleryData, background: Background | None) -> GalleryData:
    """With another background. That changes what is cut out, so each entry with a picture is encoded again."""
    changed = dataclasses.replace(contents, background=background)
    if not (changed.cuts_out or contents.cuts_out):
        return changed
    empty = GalleryData.empty(contents.method, contents.crop, background)

    def entry(position: int, name: str) -> Arrays:
        if name in contents.taught:
            return empty.entry(empty.thumbnail(empty.frame(contents.taught[name])))
        return {key: column[position] for key, column in contents.columns.items()}

    entries = ((name, entry(position, name)) for position, name in enumerate(contents.names))
    return dataclasses.replace(changed, method=empty.method, columns=empty.extended(entries).columns)


def _with_empty_scenes(
    contents: GalleryData, photos: Iterable[Photo], on_error: Callable[[EdgeError], None]
) -> Enrolment:
    background, names, warnings = contents.background, [], []
    for photo in photos:
        try:
            jpeg = kept_picture(photo.picture, contents.crop)
        except PictureError as error:
            on_error(error)
            continue
        if background is not None:
            before, background = background, background.extended(jpeg, contents.crop)
            if background is before:
                warnings.append(f"{photo.name} counts as the empty scene already.")
                continue
        elif len(contents.taught) == len(contents.names):
            background = Background.of([jpeg], contents.crop)
        else:
            background = Background.of([jpeg], contents.crop, contents.method.thumbnail_size(contents.frame(jpeg).size))
            warnings.append(
                "Entries that edge-export built keep no picture, so objects cannot be cut out of this background. "
                "To get that, build again with this gallery and its photos as the sources."
            )
        names.append(photo.name)
    if not names:
        return Enrolment(contents, names, warnings)
    contents = fitted(_against(contents, background))
    warnings += [
        f"{name} shows only the empty scene, so nothing will match it."
        for name, jpeg in contents.taught.items()
        if contents.subject(contents.thumbnail(contents.frame(jpeg)))[1]
    ]
    return Enrolment(contents, names, warnings)


def teach(
    path: str,
    photos: Iterable[Photo],
    on_error: Callable[[EdgeError], None],
    background: bool = False,
    crop: Crop | None = None,
) -> Enrolment:
    """Add photos to the gallery at path in one write, starting it on the built-in model if there is none.

    on_error: gets each photo that cannot be read or is there already. The rest are still added.
    background: the photos show the empty scene.
    crop: for a new gallery.
    Other writers wait while the photos are read.
    """
    _refuse_onnx(path)
    with locked(path):
        contents = GalleryData.read(path) if os.path.exists(path) else _general(path, crop)
        if crop not in (None, contents.crop):
            raise UsageError(f"{path} has its crop already. Only edge-export build can give it another.")
        enrolment = (_with_empty_scenes if background else _with_photos)(contents, photos, on_error)
        if enrolment.names:
            enrolment.contents.save(path)
    return enrolment


def forget(
    path: str, names: Sequence[str], label: str | None = None, background: bool = False
) -> tuple[GalleryData, list[str]]:
    """Remove named entries and those of a label: all of them or, if one is absent, none."""
    _refuse_onnx(path)
    if not names and label is None and not background:
        raise UsageError("Say what to remove: names, a label or the background.")
    with locked(path):
        contents = GalleryData.read(path)
        doomed = dict.fromkeys(map(name_of, names))
        absent = doomed.keys() - set(contents.names)
        if absent:
            raise GalleryError(
                f"{path} has no entry named {', '.join(sorted(absent))}. Nothing was removed. "
                "edge-query info --names lists the entries, and --label removes all of a label."
            )
        if label is not None:
            labelled = dict.fromkeys(name for name in contents.names if label_of(name) == name_of(label))
            if not labelled:
                raise GalleryError(f"{path} has no label {label}. Nothing was removed.")
            doomed |= labelled
        contents = contents.without(doomed)
        if background:
            if contents.background is None:
                raise GalleryError(f"{path} has no empty scene. Nothing was removed.")
            if contents.cuts_out and len(contents.taught) < len(contents.names):
                raise GalleryError(
                    f"{path} keeps no pictures of the entries that build cut out of its empty scene. "
                    "Remove those too, or build their photos under another name. Nothing was removed."
                )
            contents = _against(contents, None)
        contents = fitted(contents)
        contents.save(path)
    return contents, list(doomed)
