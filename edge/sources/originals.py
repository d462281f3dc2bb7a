"""Finding the photos behind a gallery's entries. The file itself keeps only their codes."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from edge.duplicates.pictures import File
from edge.errors import OnError, PictureError
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.objects.boxes import WHOLE
from edge.recognition.tables import TableRecogniser
from edge.sources.videos import with_frames

_NEAREST = 256  # among which a photo finds its own entry, even behind a burst


def _likely_folders(gallery: Gallery, queries: Sequence[str]) -> list[Path]:
    """The folders that hold the queries and the gallery's file, and the folders in those."""
    paths = [*queries, gallery.path or os.curdir]
    folders = []
    for parent in dict.fromkeys(Path(os.path.abspath(path)).parent for path in paths):
        with contextlib.suppress(OSError):
            folders += [parent, *sorted(filter(os.path.isdir, parent.iterdir()))]
    return folders


class Originals:
    """The pictures of a gallery's entries: photos and frames of the sources, photos nearby, and taught ones."""

    def __init__(self, gallery: Gallery, sources: Sequence[str], queries: Sequence[str], on_error: OnError) -> None:
        self._origins = gallery.tables.data.origins if isinstance(gallery.recogniser, TableRecogniser) else {}
        stored = (self._origins.get(name, name) for name in gallery.names)
        found = find_photos(sources, on_error, stored) if sources else []
        photos = with_frames(found, gallery.crop, on_error, keep=True)
        self._given = {photo.name: cast(File, photo.picture) for photo in photos}
        self._gallery, self._folders = gallery, _likely_folders(gallery, queries)
        self.taught = gallery.pictures()

    def gap(self, picture: File, name: str) -> int | None:
        """From a picture to an entry. None if the picture cannot be read."""
        recogniser = self._gallery.ranker
        with contextlib.suppress(PictureError):
            code = self._gallery.encode(picture, None if recogniser.taught_crop == recogniser.crop else WHOLE)
            for count in (_NEAREST, len(recogniser.names)):
                positions, distances = recogniser.nearest(code, count)
                for position, distance in zip(positions.tolist(), distances.tolist(), strict=True):
                    if recogniser.names[position] == name:
                        return int(distance) - recogniser.self_distortion(code)
        return None

    def file(self, name: str) -> File | None:
        """The file of an entry. It must encode as that entry, so another photo of the same name never counts."""
        limit = self._gallery.ranker.copy_gap
        gaps = ((self.gap(file, name), file) for file in self._namesakes(name))
        fits = [(gap, file) for gap, file in gaps if gap is not None and gap <= limit]
        return min(fits, key=lambda fit: fit[0])[1] if fits else None

    def picture(self, name: str) -> File | None:
        """One that shows an entry: the taught one, or else its file."""
        return self.taught.get(name) or self.file(name)

    def likely_file(self, name: str) -> File | None:
        """As `file`, but the only file of its name goes unchecked, which saves a search of the gallery."""
        files = self._namesakes(name)
        return files[0] if len(files) == 1 and name not in self.taught else self.file(name)

    def _namesakes(self, name: str) -> list[File]:
        name = self._origins.get(name, name)  # relabelling moves no file
        if name in self._given:
            return [self._given[name]]
        return list(filter(os.path.isfile, dict.fromkeys(os.path.join(folder, name) for folder in self._folders)))
