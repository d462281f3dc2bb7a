"""What `build` is given: folders, photos and earlier galleries. It also keeps `build` from losing entries."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from edge.camera.videos import with_frames
from edge.contents import Contents
from edge.errors import EdgeError, GalleryError, UsageError
from edge.folders import find_photos, label_of
from edge.frame import Crop
from edge.names import free_name
from edge.onnx_file import GraphFile
from edge.storage import is_onnx, reading
from edge.teaching import Photo, entry_name, kept_picture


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


def _files(
    paths: list[str], galleries: Iterable[Contents], crop: Crop | None, on_error: Callable[[EdgeError], None]
) -> list[Photo]:
    """A gallery does not count as one of several sources, so that a folder keeps the names that it gave before."""
    photos = list(with_frames(find_photos(paths, on_error), crop, on_error, keep=True)) if paths else []
    stored = {name for contents in galleries for name in contents.names}
    flat = len(paths) == 1 and os.path.isdir(paths[0]) and not any(label_of(photo.name) for photo in photos)
    if flat and stored and stored.isdisjoint(photo.name for photo in photos):
        label = os.path.basename(os.path.abspath(paths[0]))  # `build pets.msgpack cats` adds cats
        return [Photo(entry_name(label, photo.name), photo.picture) for photo in photos]
    return photos


def gather(
    paths: Sequence[str],
    backgrounds: Sequence[str | os.PathLike[str]],
    crop: Crop | None,
    on_error: Callable[[EdgeError], None],
) -> Sources:
    """The photos of all the sources, under names that differ."""
    for path in paths:
        if is_onnx(path):
            raise UsageError(f"{path} keeps no pictures, so it cannot be a source. Give its msgpack gallery.")
    galleries = {path: Contents.read(path) for path in paths if path.lower().endswith(".msgpack")}
    crops = {contents.crop for contents in galleries.values()}
    if crop is None and len(crops) > 1:
        raise UsageError("The galleries have different crops. Choose one with --crop.")
    crop = crop or next(iter(crops), None)

    files = _files([path for path in paths if path not in galleries], galleries.values(), crop, on_error)
    taught: dict[str, bytes] = {}
    owed: dict[str, str] = {}
    taken = {photo.name for photo in files}
    for path, contents in galleries.items():
        for name in contents.names:
            jpeg = contents.taught.get(name)
            if jpeg is not None and taught.get(name) != jpeg:
                name = free_name(name, taken)
                taken.add(name)
                taught[name] = jpeg
            owed[name] = path
    scenes = [jpeg for old in galleries.values() if old.background for jpeg in old.background.pictures]
    if backgrounds:
        scenes += [kept_picture(found.path, crop) for found in find_photos(backgrounds, on_error)]
    sources = Sources(files + [Photo(name, jpeg) for name, jpeg in taught.items()], crop, taught, owed, scenes)
    sources.check_kept(taken)
    if not sources.photos:
        raise EdgeError(f"There are no photos in {', '.join(paths)}.")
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
        old = Contents.read(output)
    except GalleryError as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise GalleryError(f"{cause}. It was not overwritten: delete it, or choose another name.") from error
    kept = set(sources.taught.values() if sources else ())
    lost = [name for name, jpeg in old.taught.items() if jpeg not in kept]
    if old.background and not (sources and sources.empty_scenes):
        lost.append("the empty scene")
    if lost:
        raise GalleryError(
            f"{output} has taught pictures that would be lost: {_some(lost)}. "
            "Give it as one of the sources, or choose another name."
        )
