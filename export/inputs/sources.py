"""What `build` is given: folders, photos and earlier galleries, whose entries, labels and removals it keeps."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Found, Photo, find_photos, free_name, name_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.imaging.kept import cut_down, kept_picture
from edge.imaging.labels import Labels
from edge.recognition.opening import as_tables, open_stored
from edge.recognition.tables import TableRecogniser
from edge.sources.videos import with_frames
from edge.store.container import is_onnx
from edge.store.data import name_digest
from export.inputs.matching import is_original, originals_among

Galleries = Mapping[str, TableRecogniser]
"""By their paths. Where they disagree, the first counts."""


def some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


@dataclass
class Sources:
    """taught: the picture to keep of each photo that has one. owed: the gallery that each of their entries is from.
    origins, removed: as in `GalleryData`. left_out: the photos that had been removed from a gallery.
    taught_crop: the part of each photo that is encoded.
    empty_scenes: the pictures to keep of them. scenes_given: the galleries' JPEGs and the files that they came as.
    """

    galleries: Galleries
    crop: Crop | None
    taught_crop: Crop | None
    removed: frozenset[int]
    photos: dict[str, Picture] = field(default_factory=dict)
    taught: dict[str, bytes] = field(default_factory=dict)
    owed: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    empty_scenes: list[bytes] = field(default_factory=list)
    scenes_given: list[bytes | str] = field(default_factory=list)

    def check_kept(self, names: Iterable[str]) -> None:
        """Refuse a result that lacks an entry of a gallery among the sources."""
        if lost := sorted(self.owed.keys() - set(names)):
            raise GalleryError(
                f"Building would drop {some(lost)} of {self.owed[lost[0]]}.", "Use edge-query remove first."
            )


def _cut(jpeg: bytes, crop: Crop | None, original: Picture | None, what: str, remedy: str) -> bytes:
    """A kept picture as it is to be kept under this crop: from the original if there is one, which may show more."""
    kept = read_frame(jpeg, 1)
    if crop is None or kept.part == crop:
        return jpeg
    point = kept.at and crop.inner(kept.part.outer(kept.at) if kept.part else kept.at)
    try:
        return cut_down(jpeg, crop) if original is None else kept_picture(original, crop, point)
    except PictureError as error:
        raise GalleryError(f"{what} cannot take the new crop. {error}", remedy) from error


def _former_names(paths: Sequence[str], removed: Container[int]) -> set[str]:
    """The names that photos in these folders had when they were removed, with or without their folder's own."""
    names = (
        name
        for path in paths
        for photo in find_photos([path], lambda _: None)
        for name in (photo.name, f"{name_of(os.path.basename(os.path.abspath(path)))}/{photo.name}")
    )
    return {name for name in names if name_digest(name) in removed}


def _files(paths: Sequence[str], sources: Sources, empties: Container[str], on_error: OnError) -> list[Found]:
    """The photos and videos in paths, under the names that the galleries knew them by."""
    stored = {name for old in sources.galleries.values() for name in (*old.names, *old.data.origins.values())}
    known = stored | _former_names(paths, sources.removed) if sources.removed else stored
    found = find_photos(paths, on_error, known if sources.galleries else None)
    if not empties:
        return found
    return [photo for photo in found if photo.name in stored or os.path.realpath(photo.path) not in empties]


def _check_found(path: str, old: TableRecogniser, found: Container[str], files: Sequence[Photo]) -> None:
    lost = [name for name in old.names if name not in found and name not in old.data.pictures]
    if lost:
        namesake = old.data.origins.get(lost[0], lost[0]) in (photo.name for photo in files)
        raise GalleryError(
            f"{path} keeps no picture of {some(lost)}, so building would drop that"
            + (": the photo of that name is another, or is damaged." if namesake else "."),
            "Give the folders that it was built from too, "
            + ("or build from the photos alone." if namesake else "or use edge-query remove first."),
        )


def _add_photos(sources: Sources, files: Sequence[Photo], executor: Executor) -> None:
    """Each file under its entry's name, or else its own, and then each taught entry that is none of the files."""
    entries: dict[int, tuple[str, str]] = {}  # by a file's position: the gallery and the name of its entry
    unfiled: list[tuple[str, str]] = []
    for path, old in sources.galleries.items():
        found = originals_among(old, files, executor)
        filed = set(found.values())
        _check_found(path, old, filed, files)
        entries = {number: (path, name) for number, name in found.items()} | entries
        unfiled += [(path, name) for name in old.data.pictures if name not in filed]
    reserved = {name for _, name in entries.values()}
    new = (photo.name for number, photo in enumerate(files) if number not in entries)
    taken = {*reserved, *new, *(name for _, name in unfiled)} if sources.galleries else set()

    def add(name: str, origin: str, picture: Picture, in_use: bool) -> str:
        if in_use or name in sources.photos:
            name = free_name(name, taken)
            taken.add(name)
        sources.photos[name] = picture
        if name != origin:
            sources.origins[name] = origin
        return name

    def kept(path: str, name: str, original: Picture | None) -> bytes:
        jpeg, remedy = sources.galleries[path].data.pictures[name], "Give its photo too, or remove it first."
        return _cut(jpeg, sources.taught_crop, original, f"{name} of {path}", remedy)

    for number, (name, picture) in enumerate(files):
        if number in entries:
            path, old_name = entries[number]
            sources.owed[name := add(old_name, name, picture, False)] = path
            if old_name in sources.galleries[path].data.pictures:
                sources.taught[name] = jpeg = kept(path, old_name, picture)
                if read_frame(jpeg, 1).at:  # the file does not say which of its objects was taught
                    sources.photos[name] = jpeg
        elif sources.removed and name_digest(name) in sources.removed:
            sources.left_out.append(name)
        else:
            add(name, name, picture, name in reserved)
    for path, old_name in unfiled:
        jpeg = kept(path, old_name, None)
        if sources.taught.get(old_name) != jpeg:  # else two galleries have the same entry
            name = add(old_name, sources.galleries[path].data.origins.get(old_name, old_name), jpeg, False)
            sources.taught[name], sources.owed[name] = jpeg, path


def _add_scenes(sources: Sources, empties: Sequence[str]) -> None:
    for path, old in sources.galleries.items():
        background, remedy = old.data.background, "Use edge-query remove --background, and give build another."
        if background and not background.pictures and not empties:
            raise GalleryError(f"{path} keeps no picture of its empty scene.", "Give --background.")
        for jpeg in background.pictures if background else ():
            sources.scenes_given.append(jpeg)
            original = next((empty for empty in empties if is_original(empty, jpeg)), None)
            sources.empty_scenes.append(_cut(jpeg, sources.crop, original, f"The empty scene of {path}", remedy))
    sources.scenes_given += empties
    sources.empty_scenes += [kept_picture(path, sources.crop) for path in empties]


def open_galleries(paths: Sequence[str], output: str) -> Galleries:
    """Those among the sources. The one that is to be replaced comes first."""
    for path in paths:
        if is_onnx(path):
            raise UsageError(f"{path} keeps no pictures, so it cannot be a source. Give its msgpack gallery.")
    found = [path for path in paths if path.lower().endswith(".msgpack")]
    found.sort(key=lambda path: os.path.realpath(path) != os.path.realpath(output))
    return {path: as_tables(open_stored(path), path) for path in found}


def _check_labels(sources: Sources) -> None:
    """A build finds its photos again by their names, so it refuses a label that `add` would trim."""
    labels = Labels(name for old in sources.galleries.values() for name in old.names)
    for name in sources.photos:
        if labels.admitted(name) != name:
            raise UsageError(f"The label of {name!r} starts or ends with a space, or its like does. Rename the folder.")


def gather(
    paths: Sequence[str],
    galleries: Galleries,
    backgrounds: Sequence[str],
    crop: Crop | None,
    executor: Executor,
    on_error: OnError,
    method: str,
) -> Sources:
    """The photos of all the sources, under names that differ. Refuses if an entry of a gallery would be lost."""
    crops = {old.crop for old in galleries.values()}
    if crop is None and len(crops) > 1:
        raise UsageError("The galleries have different crops. Choose one with --crop.")
    removed = frozenset(digest for old in galleries.values() for digest in old.data.removed)
    crop = crop or next(iter(crops), None)
    sources = Sources(galleries, crop, None if method == "keypoints" else crop, removed)
    empties = [os.path.realpath(photo.path) for photo in find_photos(backgrounds, on_error)]
    found = _files([path for path in paths if path not in galleries], sources, set(empties), on_error)
    _add_photos(sources, list(with_frames(found, sources.crop, on_error, keep=True)), executor)
    _add_scenes(sources, empties)
    _check_labels(sources)
    if not sources.photos:
        raise EdgeError(f"There are no photos in {', '.join(paths) or 'the sources'}.")
    return sources
