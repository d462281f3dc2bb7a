"""What may be written over: only a gallery, and only if nothing that was done to it would be lost."""

import os

from edge.errors import GalleryError
from edge.recognition.opening import as_tables, open_stored
from edge.store.container import is_onnx, reading
from edge.store.data import GalleryData, name_digest
from edge.store.graph_file import GraphFile
from export.inputs.matching import is_original
from export.inputs.sources import Sources, some


def replaced_gallery(output: str) -> GalleryData | None:
    """What the msgpack gallery at output holds, if there is one. Refuses a file that is no sound gallery."""
    if not os.path.exists(output) or not os.path.getsize(output):
        return None
    try:
        if not is_onnx(output):
            return as_tables(open_stored(output), output).data
        with reading(output):
            GraphFile(output)  # nothing can have been done to it
        return None
    except GalleryError as error:
        raise GalleryError(error.cause, "It was not overwritten: delete it, or choose another name.") from error


def _has_scene(sources: Sources, jpeg: bytes) -> bool:
    if jpeg in (*sources.empty_scenes, *sources.scenes_given):
        return True
    return any(is_original(scene, jpeg) for scene in sources.scenes_given if isinstance(scene, str))


def check_nothing_lost(output: str, old: GalleryData, sources: Sources) -> None:
    """Refuse to build over a gallery that is not among the sources, if that would undo its teaching."""
    if os.path.realpath(output) in map(os.path.realpath, sources.galleries):
        return
    given = set(sources.taught.values()).union(*(one.data.pictures.values() for one in sources.galleries.values()))
    lost = [name for name, jpeg in old.pictures.items() if jpeg not in given]
    scenes = old.background.pictures if old.background else ()
    if old.background and not (sources.empty_scenes and all(_has_scene(sources, jpeg) for jpeg in scenes)):
        lost.append("the empty scene")
    stored, removed = set(old.names), old.removed - sources.removed
    back = [name for name in sources.photos if name not in stored and name_digest(name) in removed] if removed else []
    moved = [name for name, origin in old.origins.items() if name not in sources.photos and origin in sources.photos]
    for names, what in ((lost, "taught pictures"), (back, "removals"), (moved, "new labels")):
        if names:
            raise GalleryError(
                f"{output} has {what} that would be lost: {some(names)}.",
                "Give it as one of the sources, or choose another name.",
            )


def check_earlier_copy(output: str, old: GalleryData, source: GalleryData) -> None:
    """Refuse to copy over a gallery that holds anything which the source neither has nor has given up."""
    known = {*source.names, *source.origins.values()}
    if old.pictures or (old.background and old.background.pictures):
        raise GalleryError(f"{output} keeps pictures, which would be lost.", "Choose another name.")
    has_others = any(name not in known and name_digest(name) not in source.removed for name in old.names)
    if has_others or old.removed or old.origins:
        raise GalleryError(f"{output} has entries or changes that would be lost.", "Choose another name.")
