"""A gallery, opened for searching and teaching."""

import itertools
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from edge.arrays import Array, Arrays, Bytes
from edge.errors import GalleryError, UsageError, stop
from edge.imaging.folders import label_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture
from edge.kernels import backend
from edge.kernels.topk import Ranking
from edge.methods import Index, Method
from edge.recognition.unknown import is_known
from edge.results import Match, Result
from edge.store.container import FORMAT_VERSION, is_onnx
from edge.store.data import GalleryData
from edge.store.names import Names

if TYPE_CHECKING:
    from edge.recognition.enrolment import Enrolment

CropLike = Crop | tuple[float, float, float, float] | None


class Gallery:
    """Stored pictures' codes, and the method that made them. Several threads may search one at once."""

    def __init__(self, contents: GalleryData, path: str | None = None) -> None:
        self.contents, self.path = contents, path and os.path.abspath(path)  # the program may change its folder

    @staticmethod
    def open(path: str | os.PathLike[str]) -> "Gallery":
        """Read a gallery file into memory, refusing one that is damaged."""
        path = os.fspath(path)
        if is_onnx(path):
            from edge.recognition.graph import OnnxGallery

            return OnnxGallery(path)
        return Gallery(GalleryData.read(path, pictures=False), path)

    @staticmethod
    def create(path: str | os.PathLike[str], crop: CropLike = None) -> "Gallery":
        """Start a gallery file with no entries, on the built-in general model."""
        from edge.recognition.enrolment import create

        create(os.fspath(path), None if crop is None else Crop.of(crop))
        return Gallery.open(path)

    def __len__(self) -> int:
        return len(self.contents.names)

    @property
    def method(self) -> Method:
        return self.contents.method

    @property
    def index(self) -> Index:
        return self.contents.index

    @property
    def columns(self) -> Arrays:
        return self.contents.columns

    @property
    def names(self) -> Sequence[str]:
        return self.contents.names

    @property
    def labels(self) -> dict[str, int]:
        """How many entries each label has."""
        return dict(Counter(filter(None, map(label_of, self.names))))

    @property
    def crop(self) -> Crop | None:
        return self.contents.crop

    @property
    def threshold(self) -> int:
        return self.contents.threshold

    def search(self, image: Picture, k: int = 10, crop: CropLike = None, threshold: int | None = None) -> Result:
        """The k nearest entries, and whether the first is the same thing.

        image: a path, a file's bytes, a PIL image, an H×W×3 RGB array or a Frame.
        crop, threshold: used in place of the stored ones.
        """
        return self.answer(self.thumbnail(image, crop), k, threshold)

    def thumbnail(self, image: Picture, crop: CropLike = None) -> Bytes:
        """The first half of `search`: (3, height, width) planes of YCbCr."""
        contents = self.contents
        return contents.thumbnail(contents.frame(image, None if crop is None else Crop.of(crop)))

    def answer(self, thumbnail: Bytes, k: int = 10, threshold: int | None = None) -> Result:
        """The second half of `search`."""
        contents = self.contents
        method = contents.method
        subject, empty = contents.subject(thumbnail)
        code = method.encode(subject)
        matches = matches_of(contents.names, contents.index.nearest(code, checked_k(k)))
        if not matches:
            return Result(False, None, matches, empty)
        gap = matches[0].distance - method.self_distortion(code)
        threshold = contents.threshold if threshold is None else threshold
        known = not empty and is_known(gap, threshold, method.copy_gap, thumbnail, subject)
        return Result(known, matches[0].label if known else None, matches, empty, gap)

    def encode(self, image: Picture, crop: CropLike = None) -> Array:
        """A query's code, for `rank`."""
        return self.method.encode(self.contents.subject(self.thumbnail(image, crop))[0])

    def ranking(self, code: Array, k: int = 10) -> Ranking:
        """As `rank`, but as arrays of positions in `names` and of distances."""
        return self.index.nearest(code, checked_k(k))

    def rank(self, code: Array, k: int = 10) -> list[Match]:
        """The k entries nearest to a code from `encode`."""
        return matches_of(self.names, self.ranking(code, k))

    def add(
        self, image: Picture, label: str | None = None, name: str | None = None, background: bool = False
    ) -> "Enrolment":
        """Teach a picture, or with background the empty scene. The file has it when this returns.

        name: the part after the label. By default the file's name, or the time.
        """
        from edge.recognition.enrolment import Photo, default_name, entry_name, teach

        if background and label is not None:
            raise UsageError("The empty scene takes no label.")
        photo = Photo(entry_name(label, name or default_name(image)), image)
        enrolment = teach(self._file(), [photo], stop, background=background)
        self.contents = enrolment.contents
        return enrolment

    def remove(self, *names: str, label: str | None = None, background: bool = False) -> list[str]:
        """Forget entries by name, or all of a label, or the empty scene. Returns the names that went."""
        from edge.recognition.enrolment import forget

        self.contents, removed = forget(self._file(), names, label, background)
        return removed

    def pictures(self) -> Mapping[str, bytes]:
        """The JPEG of each taught entry, by name."""
        return self._whole().taught

    def info(self) -> dict[str, Any]:
        """What `edge-query info` prints. This reads the taught pictures too, so it checks the whole file."""
        contents = self._whole()
        labels = Gallery(contents).labels
        return {
            "method": contents.method.name,
            "images": len(contents.names),
            "labels": len(labels),
            "taught": len(contents.taught),
            "bytes": None if self.path is None else os.path.getsize(self.path),
            "model_bytes": sum(table.nbytes for table in contents.method.tables.values()),
            "code_bytes": sum(column.nbytes for column in contents.columns.values()) // max(len(contents.names), 1),
            "format_version": FORMAT_VERSION,
            "kernels": backend.name,
            "crop": contents.crop,
            "threshold": contents.threshold,
            "empty_scenes": len(contents.background.maps) if contents.background else 0,
            **contents.method.facts(contents.codes),
            "label_counts": labels,
        }

    def _whole(self) -> GalleryData:
        return self.contents if self.path is None else GalleryData.read(self.path)

    def _file(self) -> str:
        if self.path is None:
            raise GalleryError("This gallery has no file to change. Use Gallery.open or Gallery.create.")
        if not os.path.exists(self.path):  # `teach` would start another, on another model
            raise GalleryError(f"{self.path} is no longer there, so it cannot be changed.")
        return self.path


def checked_k(k: int) -> int:
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}.")
    return k


def matches_of(names: Sequence[str], ranking: Ranking) -> list[Match]:
    positions = ranking.positions.tolist()
    found = names.at(positions) if type(names) is Names else [names[position] for position in positions]
    rows = zip(found, map(label_of, found), ranking.distances.tolist(), strict=True)
    return list(map(tuple.__new__, itertools.repeat(Match), rows))  # Match(*row), less a Python call for each
