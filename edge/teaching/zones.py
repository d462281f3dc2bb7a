"""Drawing zones and teaching their states. Each kind of zone is taught as a gallery of whole pictures is."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from edge.arrays import Array
from edge.engine.zones import SQUARE, UNIT, edge_directions, square_of
from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, entry_name, label_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture
from edge.methods import DEFAULT
from edge.methods.zones import LONGEST_GRID, MOST_ZONES, Corners, Zones, corners_of, kind_of, zone_name, zone_of
from edge.recognition.opening import recogniser_of
from edge.recognition.recogniser import Question, frame_for
from edge.recognition.zones import ZoneRecogniser, part_of
from edge.results import Enrolment
from edge.store.data import GalleryData
from edge.store.pictures import Pictures
from edge.store.schema import packed
from edge.teaching import entries
from edge.teaching.changes import Change, Lesson, changing
from edge.teaching.enrolment import new_gallery

_GRID_CELLS = 160 * 90
_BLOCK = 5  # cells each way. Each block gives one landmark at most, so that no busy part outweighs the rest.
_LEAST_LENGTH = 32  # of a landmark's direction, of 64


def started(method: str, crop: Crop | None) -> GalleryData[Zones]:
    if crop:
        raise UsageError("Zones lie in the whole picture, so they take no crop.")
    return GalleryData(Zones(), [], {}, job="zones")


def _recogniser(change: Change) -> ZoneRecogniser:
    if not isinstance(change.stored, ZoneRecogniser):
        raise GalleryError(f"{change.path} is a gallery without zones.", "Give the zones a gallery of their own.")
    return change.stored


def _with_landmarks(model: Zones, frame: Frame) -> Zones:
    """With the strongest edge of each block of this view, by which a bump is followed."""
    scale = min(math.sqrt(_GRID_CELLS / math.prod(frame.size)), LONGEST_GRID / max(frame.size))
    width, height = (2 * max(round(side * scale / 2), _BLOCK) for side in frame.size)
    luma = frame.thumbnail((width, height))[0]
    directions, strength = edge_directions(luma), np.hypot(*np.gradient(luma.astype(np.float32)))
    rows, columns = height // _BLOCK, width // _BLOCK
    blocks = strength[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK).swapaxes(1, 2)
    within = np.divmod(blocks.reshape(rows, columns, -1).argmax(2), _BLOCK)
    y, x = (within + np.indices((rows, columns)) * _BLOCK).reshape(2, -1)
    landmarks = np.column_stack([x, y, *directions[:, y, x]]).astype(np.int16)
    clear = np.hypot(*landmarks[:, 2:].T) >= _LEAST_LENGTH
    return dataclasses.replace(model, grid=(width, height), landmarks=landmarks[clear])


def _with_parts(data: GalleryData[Zones], changed: Mapping[str, GalleryData]) -> GalleryData[Zones]:
    """With these galleries for their kinds of zone, and with the entries of all kinds as its own."""
    parts = {kind: changed.get(kind) or part_of(data, kind) for kind in {**data.method.parts, **changed}}
    parts = {kind: part for kind, part in parts.items() if part.names}
    names = [name for part in parts.values() for name in part.names]
    pictures, described = Pictures.of(dict[str, bytes]()), Pictures.of(dict[int, bytes]())
    for part in parts.values():
        pictures, described = pictures | part.pictures, described | part.descriptions
    model = dataclasses.replace(data.method, parts={kind: packed(part) for kind, part in parts.items()})
    if not names:
        model = Zones(model.corners)  # the next picture that is taught gives the landmarks
    origins = {name: data.origins[name] for name in names if name in data.origins}
    return dataclasses.replace(
        data, method=model, names=names, pictures=pictures, descriptions=described, origins=origins
    )


def learned(data: GalleryData[Zones]) -> GalleryData[Zones]:
    """After entries were removed or relabelled, makes the same change to each kind's gallery."""
    wanted = defaultdict(list)
    for name in data.names:
        wanted[kind_of(zone_of(name))].append(name)
    parts = {}
    for kind in data.method.parts:
        part, names = part_of(data, kind), wanted[kind]
        if list(part.names) == names:
            continue
        pictures, gone = part.pictures, set(part.names) - set(names)  # the pictures have their new names already
        part = dataclasses.replace(part, pictures={})
        is_removal = len(names) < len(part.names)
        part = part.without(gone) if is_removal else part.renamed(dict(zip(part.names, names, strict=True)))
        part = part.with_pictures(pictures)
        parts[kind] = entries.learned(part) if names else part
    return _with_parts(data, parts)


def _chosen(model: Zones, path: str, zones: Sequence[str]) -> list[str]:
    if not model.corners:
        raise UsageError(f"{path} has no zones yet. Draw one first, with edge-query zone {path} NAME L,T,R,B.")
    if not zones and len(model.corners) > 1:
        raise UsageError(f"{path} has several zones. Say which show this state, with --zone NAME.")
    names = list(dict.fromkeys(map(zone_name, zones or model.corners)))
    if absent := [name for name in names if name not in model.corners]:
        raise GalleryError(f"{path} has no zone {', '.join(absent)}.", f"edge-query zone {path} lists the zones.")
    return names


def _square(frame: Frame, corners: Array) -> Frame:
    return Frame.from_yuv420(square_of(frame.planes, frame.space, corners), SQUARE, SQUARE)


def added(
    change: Change, photos: Iterable[Photo], on_error: OnError, lesson: Lesson
) -> tuple[GalleryData[Zones], Enrolment]:
    """Each of the lesson's zones of each photo becomes an entry. Zones are taken where the photo's view has them."""
    stored, done = _recogniser(change), Enrolment([], [])
    if lesson.background or lesson.at or lesson.backbone:
        raise UsageError(f"{change.path} has zones, which take no empty scene, no point and no backbone.")
    zones, squares = _chosen(stored.data.method, change.path, lesson.zones), defaultdict(list)
    for photo in photos:
        if (state := label_of(photo.name)) is None:
            raise UsageError("Say which state the zones are in, with --label.")
        try:
            frame = frame_for(stored, photo.picture)
        except PictureError as error:
            on_error(error)
            continue
        if not len(stored.data.method.landmarks):
            stored = ZoneRecogniser(dataclasses.replace(stored.data, method=_with_landmarks(stored.data.method, frame)))
        seen = stored.search(frame, Question(1)).zones
        for zone in zones:
            corners = np.rint(np.ravel(seen[zone].corners) * UNIT).astype(np.int32)
            name = entry_name(state, f"{zone}@{photo.name.rpartition('/')[2]}")
            if (square := _square(frame, corners)).planes[1].any():
                squares[kind_of(zone)].append(Photo(name, square))
            else:
                on_error(PictureError(f"{name} was not added: the camera has moved, and {zone} is out of view."))

    def on_repeat(error: EdgeError) -> None:
        done.warnings.append(str(error))  # zones that are alike may well look the same

    parts = {}
    for kind, pictures in squares.items():
        part = stored.parts.get(kind) or recogniser_of(entries.started(DEFAULT, None).with_settings(closed=True))
        parts[kind], taught = entries.added(Change(change.path, part), pictures, on_repeat, lesson._replace(zones=()))
        done.names.extend(taught.names)
        done.warnings.extend(taught.warnings)
    return _with_parts(stored.data, parts), done


def set_zones(path: str, zones: Mapping[str, str | Sequence[Any]], view: Picture | None = None) -> ZoneRecogniser:
    """Add or move zones, starting the gallery if need be. What they were taught stays.

    view: the picture on which they were drawn. It becomes the taught view, and the other zones move to suit.
    """
    drawn: dict[str, Corners] = {zone_name(name): corners_of(value) for name, value in zones.items()}
    with changing(path, lambda: new_gallery(path, None, "zones")) as change:
        stored = _recogniser(change)
        model = stored.data.method
        if view is not None and len(model.landmarks):
            frame = frame_for(stored, view)
            moved = {name: tuple(zone.corners) for name, zone in stored.search(frame, Question(1)).zones.items()}
            if moved != model.corners:
                moved |= {name: corners_of(np.clip(moved[name], 0, 1).tolist()) for name in moved.keys() - drawn}
                model = dataclasses.replace(_with_landmarks(model, frame), corners=moved)
        if len(corners := {**model.corners, **drawn}) > MOST_ZONES:
            raise UsageError(f"A gallery holds {MOST_ZONES:,} zones at most.")
        change.save(dataclasses.replace(stored.data, method=dataclasses.replace(model, corners=corners)))
        return _recogniser(change)


def remove_zone(path: str, name: str) -> tuple[ZoneRecogniser, list[str]]:
    """Forget a zone and the pictures that were taught from it. Returns those entries' names too."""
    with changing(path) as change:
        data = _recogniser(change).data
        (name,) = _chosen(data.method, path, [name])
        gone = [entry for entry in data.names if zone_of(entry) == name]
        model = dataclasses.replace(data.method, corners={z: at for z, at in data.method.corners.items() if z != name})
        change.save(learned(dataclasses.replace(data.without(set(gone)), method=model)))
        return _recogniser(change), gone
