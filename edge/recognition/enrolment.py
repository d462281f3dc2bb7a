"""Adding entries to a gallery file, relabelling them and removing them, with no trainer."""

import dataclasses
import datetime
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edge.arrays import Arrays, Bytes
from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, free_name, label_of, name_of
from edge.imaging.frame import Crop, point_comment, point_of
from edge.imaging.images import Picture, read_frame, to_image
from edge.kernels.foreground import Region
from edge.methods import DEFAULT
from edge.methods.signature_backbone import Backbone, backbone_of
from edge.objects.background import background_of, extended, segment
from edge.objects.places import place_of
from edge.recognition.changes import Change, changing
from edge.recognition.confidence import Acceptance
from edge.recognition.encoder import encoder_of
from edge.recognition.learning import learned, with_backbone
from edge.recognition.recogniser import frame_for
from edge.recognition.tables import TableRecogniser, encoded_against
from edge.results import Point
from edge.store.builtin import BUILT_IN
from edge.store.data import Background, GalleryData
from edge.store.pictures import Pictures
from edge.store.spool import Spool

KEPT_SIDE = 384
_MOST_SURVEYED = 400  # new entries that are checked for a look-alike under another label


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


def kept_picture(picture: Picture, crop: Crop | None, at: Point | None = None) -> bytes:
    """The picture's part in crop, as a JPEG of at most 384 pixels each way.

    Its comment says which part it is, and where in that the taught object lies, so that it can be cut out again.
    """
    whole, jpeg = read_frame(picture, KEPT_SIDE, crop), io.BytesIO()
    part, frame = crop or whole.part, whole.cropped(crop)
    point = at or frame.at
    comment = b"\n".join([*([part.comment] if part else []), *([point_comment(point)] if point else [])])
    # Learning encodes the entry again from this, and halved chroma would blur the colour steps that a signature counts.
    to_image(frame, KEPT_SIDE).save(jpeg, "JPEG", quality=92, subsampling="4:4:4", comment=comment)
    return jpeg.getvalue()


def _started(path: str, crop: Crop | None, method: str) -> GalleryData:
    if not path.lower().endswith(".msgpack"):
        raise UsageError(f"There is no gallery {path}, and a new one's name must end in .msgpack.")
    if method not in BUILT_IN:
        raise UsageError(
            f"A gallery starts on {' or '.join(BUILT_IN)}, not {method!r}. edge-export build trains others."
        )
    return encoder_of(BUILT_IN[method]()).empty(crop)


def create(
    path: str, crop: Crop | None = None, method: str = DEFAULT, backbone: str | os.PathLike[str] | None = None
) -> None:
    """Write a gallery with no entries, on the built-in model. backbone: the file of a network that joins that."""
    with changing(path, lambda: _started(path, crop, method)) as change:
        if change.tables.file:
            raise GalleryError(f"{path} exists already.")
        data = change.tables.data
        change.save(data if backbone is None else with_backbone(data, Backbone.read(backbone), path))


def _choice(old: TableRecogniser, name: str, thumbnail: Bytes, at: Point | None) -> str | None:
    """What the user should know of which object a picture teaches. Raises PictureError if there is none."""
    background = old.data.background
    if background and old.sighting(thumbnail).empty:
        raise PictureError(f"{name} was not added: it shows only the empty scene.")
    if old.cuts_as_version_1:
        return at and f"{name} was taught as one object. To choose among several, build this gallery again."
    if old.locates:
        return at and f"{name} was taught whole: the {old.method_name} method cuts nothing out. Crop it to the thing."
    if not (background and background.cuts_out):
        return at and f"{name} was taught whole: objects are cut out only once the empty scene is taught."
    found = segment(background, thumbnail)
    if found.state == "changed":
        return f"{name} was taught whole: it does not show the empty scene. Teach that again if it has changed."

    def centre(region: Region) -> str:
        return "{:.2f},{:.2f}".format(*place_of(region, background.size, old.crop).centre)

    if at and not found.at(at):
        raise PictureError(
            f"{name} was not added: no object lies there. Try {' or '.join(map(centre, found.regions))}."
        )
    if len(found.regions) == 1:
        return None
    said = f"{name} shows {len(found.regions)} objects, and the one at {centre(found.taught(at))} was taught."
    return said if at else f"{said} --at X,Y chooses another."


def _look_alikes(tables: TableRecogniser, positions: range) -> Iterator[str]:
    """A warning for each pair of labels that share near-copies, as these entries show."""
    pairs = {}
    for position in positions[:: len(positions) // _MOST_SURVEYED + 1]:
        label = label_of(tables.names[position])
        for near in tables.index.neighbours(position, 16, tables.copy_gap).positions.tolist():
            if label and (other := label_of(tables.names[near])) and other != label:
                pairs[frozenset((label, other))] = f"{label} and {other}"
    return (f"{pair} are hard to tell apart. Show more of what differs, or use one label." for pair in pairs.values())


def _held_as(old: TableRecogniser, picture: Picture, entry: Arrays, view: Bytes) -> str | None:
    """The name of an entry that has this picture's code or, as learning changes codes, version 1's JPEG of it."""
    positions, distances = old.nearest(old.encode(view), 4)
    for position in positions.tolist():
        if all(column[position].tobytes() == entry[key].tobytes() for key, column in old.data.columns.items()):
            return old.names[position]
    if not len(distances) or distances[0] > old.copy_gap:
        return None
    jpeg = io.BytesIO()
    to_image(read_frame(picture, KEPT_SIDE), KEPT_SIDE).save(jpeg, "JPEG", quality=90)
    return Pictures.of(old.data.pictures).name_of(jpeg.getvalue())


def _with_photos(
    change: Change, photos: Iterable[Photo], on_error: OnError, at: Point | None
) -> tuple[GalleryData, Enrolment]:
    old, added = change.tables, Spool(change.path)
    stored, taken, done = Pictures.of(old.data.pictures), set(old.names), Enrolment([], [])
    origins = dict(old.data.origins)
    corrected: dict[str, str] = {}

    def entries() -> Iterator[tuple[str, Arrays]]:
        for photo in photos:
            try:
                frame = frame_for(old, photo.picture)
                thumbnail, point = old.thumbnail(frame), at or frame.at
                jpeg, choice = kept_picture(photo.picture, old.crop, at), _choice(old, photo.name, thumbnail, point)
            except PictureError as error:
                on_error(error)
                continue
            again = added.name_of(jpeg)
            entry, same = old.encoder.entry(thumbnail, point), again or stored.name_of(jpeg)
            if objection := old.encoder.objection(thumbnail, entry):
                on_error(PictureError(f"{photo.name} was not added: {objection}"))
                continue
            same = same or _held_as(old, photo.picture, entry, old.encoder.stored_views(thumbnail, point)[0])
            if same and (again or same in corrected or label_of(photo.name) in (None, label_of(same))):
                on_error(EdgeError(f"{photo.name} was not added: the gallery has that picture already, as {same}."))
                continue
            name = free_name(photo.name, taken)
            if name != photo.name:
                done.warnings.append(f"Another picture is named {photo.name}, so this one is {name}.")
            if choice:
                done.warnings.append(choice)
            taken.add(name)
            done.names.append(name)
            if same is None:
                added.add(name, jpeg)
                if name != photo.name:
                    origins[name] = photo.name
                yield name, entry
            else:
                corrected[same] = name
                done.warnings.append(f"The gallery had that picture as {same}, so it is relabelled to {name}.")

    data = dataclasses.replace(old.data.extended(entries()).with_pictures(added.pictures), origins=origins)
    if not done.names:
        return old.data, done
    data = data.renamed(corrected) if corrected else data
    new = learned(data, len(done.names))
    surveyed = new if backbone_of(data.method) else data  # a new backbone has no weights until it has learned
    done.warnings.extend(_look_alikes(TableRecogniser(surveyed), range(len(old.names), len(data.names))))
    return new, done


def _against(old: TableRecogniser, background: Background | None) -> GalleryData:
    """With another background. That changes what is cut out, so each entry with a picture is encoded again."""
    data, encoder = old.data, encoder_of(old.method, background)
    if encoder.rotations == old.encoder.rotations == 1:
        return dataclasses.replace(data, background=background)
    return learned(encoded_against(data, background), len(data.names))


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
    new = TableRecogniser(_against(old, background))
    done.warnings.extend(
        f"{name} shows only the empty scene, so nothing will match it."
        for name, jpeg in new.data.pictures.items()
        if new.sighting(new.thumbnail(frame_for(new, jpeg))).empty
    )
    return new.data, done


def enrol(
    path: str,
    photos: Iterable[Photo],
    on_error: OnError,
    background: bool = False,
    crop: Crop | None = None,
    at: Point | str | None = None,
    method: str | None = None,
    backbone: Backbone | None = None,
) -> tuple[TableRecogniser, Enrolment]:
    """Add photos to the gallery at path in one write, starting it on the built-in model if there is none.

    on_error: gets each photo that cannot be read or is there already. The rest are still added.
    background: the photos show the empty scene.
    crop, method: for a new gallery.
    at: a point on the object to teach, in fractions of the uncropped picture.
    backbone: the gallery takes it first, in a write of its own, if it has none or another.
    Other writers wait while the photos are read.
    """
    point = None if at is None else point_of(at)
    if point and background:
        raise UsageError("The empty scene has no object to point at.")
    with changing(path, lambda: _started(path, crop, method or DEFAULT)) as change:
        old = change.tables
        if crop not in (None, old.crop):
            raise UsageError(f"{path} has its crop already. Only edge-export build can give it another.")
        if method not in (None, old.method_name):
            raise UsageError(f"{path} has the {old.method_name} method. Only edge-export build can give it another.")
        if point and old.crop:
            point = old.crop.inner(point)
        if backbone and (joined := with_backbone(old.data, backbone, path)) is not old.data:
            change.save(joined)
            old = change.tables
        data, done = (
            _with_scenes(old, photos, on_error) if background else _with_photos(change, photos, on_error, point)
        )
        if done.names:
            change.save(data)
        return change.tables, done


def store_acceptance(path: str, acceptance: Acceptance) -> TableRecogniser:
    with changing(path) as change:
        change.save(change.tables.data.with_settings(**acceptance._asdict()))
        return change.tables


def _chosen(change: Change, names: Sequence[str], label: str | None, verb: str) -> dict[str, None]:
    """The named entries and those of a label, in order, if none is absent."""
    path, stored, chosen = change.path, change.tables.names, dict.fromkeys(map(name_of, names))
    if absent := chosen.keys() - set(stored):
        raise GalleryError(
            f"{path} has no entry named {', '.join(sorted(absent))}. Nothing was {verb}. "
            "edge-query info --names lists the entries, and --label takes all of a label."
        )
    if label is None:
        return chosen
    labelled = dict.fromkeys(name for name in stored if label_of(name) == name_of(label))
    if not labelled:
        raise GalleryError(f"{path} has no label {label}. Nothing was {verb}.")
    return chosen | labelled


def relabel(path: str, names: Sequence[str], label: str | None, to: str) -> tuple[TableRecogniser, dict[str, str]]:
    """Move named entries and those of a label to the label `to`. Returns each one's new name by its old."""
    if not names and label is None:
        raise UsageError("Say what to relabel: names or a label.")
    with changing(path) as change:
        taken, new_names = set(change.tables.names), {}
        for name in _chosen(change, names, label, "relabelled"):
            wanted = entry_name(to, name)
            new_names[name] = name if wanted == name else free_name(wanted, taken)
            taken.add(new_names[name])
        if any(old != new for old, new in new_names.items()):
            change.save(learned(change.tables.data.renamed(new_names), len(new_names)))
        return change.tables, new_names


def remove(
    path: str, names: Sequence[str], label: str | None = None, background: bool = False
) -> tuple[TableRecogniser, list[str]]:
    """Remove named entries and those of a label: all of them or, if one is absent, none."""
    if not names and label is None and not background:
        raise UsageError("Say what to remove: names, a label or the background.")
    with changing(path) as change:
        old, doomed = change.tables, _chosen(change, names, label, "removed")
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
        change.save(data if background else learned(data, len(doomed)))
        return change.tables, list(doomed)
