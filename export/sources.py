"""What `build` is given: folders, photos and earlier galleries. It also keeps `build` from losing entries."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edge.errors import EdgeError, GalleryError, OnError, PictureError, UsageError
from edge.imaging.folders import Photo, find_photos, free_name
from edge.imaging.frame import Crop
from edge.imaging.images import read_frame
from edge.recognition.enrolment import KEPT_SIDE, kept_picture
from edge.recognition.tables import open_tables
from edge.sources.videos import with_frames
from edge.store.container import is_onnx, reading
from edge.store.graph_file import GraphFile

_SAME_LEVELS = 8


@dataclass(frozen=True)
class Sources:
    """taught: the kept picture of each photo that came from a gallery. owed: all those galleries' entries."""

    photos: list[Photo]
    crop: Crop | None
    taught: dict[str, bytes]
    owed: dict[str, str]  # a name, and the gallery that has it
    empty_scenes: list[bytes]

    def check_kept(self, names: Iterable[str]) -> None:
        """Refuse a result that lacks an entry of a gallery among the sources."""
        lost = sorted(self.owed.keys() - set(names))
        if lost:
            raise GalleryError(
                f"{self.owed[lost[0]]} keeps no picture of {_some(lost)}, so building would drop that. "
                "Give the folders that it was built from too, or use edge-query remove first."
            )


def _some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def _is_original(file: Photo, jpeg: bytes, crop: Crop | None) -> bool:
    """Whether a taught entry's kept picture was made from this file, perhaps by another version of Pillow."""
    try:
        pair = jpeg, kept_picture(file.picture, crop)
        first, second = (read_frame(picture, KEPT_SIDE).thumbnail((32, 32)).astype(int) for picture in pair)
    except PictureError:
        return False  # it is named when it is trained on
    return bool(abs(first - second).max() <= _SAME_LEVELS)


def gather(
    paths: Sequence[str],
    backgrounds: Sequence[str],
    crop: Crop | None,
    on_error: OnError,
) -> Sources:
    """The photos of all the sources, under names that differ."""
    for path in paths:
        if is_onnx(path):
            raise UsageError(f"{path} keeps no pictures, so it cannot be a source. Give its msgpack gallery.")
    galleries = {path: open_tables(path).data for path in paths if path.lower().endswith(".msgpack")}
    crops = {contents.crop for contents in galleries.values()}
    if crop is None and len(crops) > 1:
        raise UsageError("The galleries have different crops. Choose one with --crop.")
    crop = crop or next(iter(crops), None)

    stored = {name for contents in galleries.values() for name in contents.names}
    found = find_photos([path for path in paths if path not in galleries], on_error, stored if galleries else None)
    empties = [os.path.realpath(photo.path) for photo in find_photos(backgrounds, on_error)]
    if empties:  # they may lie in a source folder
        found = [photo for photo in found if photo.name in stored or os.path.realpath(photo.path) not in empties]
    files = {photo.name: photo for photo in with_frames(found, crop, on_error, keep=True)}
    taught: dict[str, bytes] = {}
    built = {name: path for path, old in galleries.items() for name in old.names if name not in old.pictures}
    owed, taken = dict(built), stored | files.keys()
    for path, contents in galleries.items():
        for name, jpeg in contents.pictures.items():
            if taught.get(name) == jpeg:
                continue
            if name in taught or (name in files and not _is_original(files[name], jpeg, contents.crop)):
                name = free_name(name, taken)
                taken.add(name)
            taught[name], owed[name] = jpeg, path
    scenes = [jpeg for old in galleries.values() if old.background for jpeg in old.background.pictures]
    scenes += [kept_picture(path, crop) for path in empties]
    photos = [*files.values(), *(Photo(name, jpeg) for name, jpeg in taught.items() if name not in files)]
    sources = Sources(photos, crop, taught, owed, scenes)
    sources.check_kept(files.keys() | (taught.keys() - built.keys()))
    if not sources.photos:
        raise EdgeError(f"There are no photos in {', '.join(paths) or 'the sources'}.")
    return sources


def check_replaceable(output: str, sources: Sources | None = None) -> None:
    """Refuse to write over a file that is no gallery, or whose taught pictures are not among the sources."""
    if not os.path.exists(output) or not os.path.getsize(output):
        return
    try:
        if is_onnx(output):
            with reading(output):
                GraphFile(output)  # it keeps no pictures, so none can be lost
            return
        old = open_tables(output).data
    except GalleryError as error:
        raise GalleryError(error.cause, "It was not overwritten: delete it, or choose another name.") from error
    kept = set(sources.taught.values() if sources else ())
    lost = [name for name, jpeg in old.pictures.items() if jpeg not in kept]
    if old.background and not (sources and sources.empty_scenes):
        lost.append("the empty scene")
    if lost:
        raise GalleryError(
            f"{output} has taught pictures that would be lost: {_some(lost)}. "
            "Give it as one of the sources, or choose another name."
        )
