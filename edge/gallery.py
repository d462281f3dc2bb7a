"""A gallery, opened for searching and teaching."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from edge.arrays import Array, Bytes
from edge.errors import GalleryError, UsageError, stop
from edge.imaging.folders import Photo, entry_name
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, rereadable
from edge.jobs import teaching_of
from edge.methods import DEFAULT
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.confidence import Acceptance
from edge.recognition.opening import as_tables, check_every_byte, open_stored, recogniser_of
from edge.recognition.recogniser import Question, Ranker, Recogniser, StoredRecogniser, frame_for, matches_of
from edge.recognition.tables import TableRecogniser
from edge.results import Enrolment, Match, Point, Result
from edge.store.container import is_onnx
from edge.store.data import GalleryData

CropLike = Crop | tuple[float, float, float, float] | None


class Gallery:
    """Stored pictures' codes, and the method that made them. Several threads may search one at once.

    A change puts a new recogniser in the place of the old, and a query uses the one that it started with.
    Graphs and the code that changes a file are imported on demand: they would add a twentieth to a cold search.
    """

    def __init__(self, recogniser: Recogniser, path: str | None = None) -> None:
        self.recogniser, self.path = recogniser, path and os.path.abspath(path)  # the program may change its folder

    @staticmethod
    def of(data: GalleryData[Any]) -> "Gallery":
        """One that has no file."""
        return Gallery(recogniser_of(data))

    @staticmethod
    def open(path: str | os.PathLike[str]) -> "Gallery":
        """Read a gallery file into memory, refusing one that is damaged."""
        path = os.fspath(path)
        if is_onnx(path):
            from edge.store.migration.version_1_and_2_graphs import open_graph

            return Gallery(open_graph(path), path)
        return Gallery(open_stored(path), path)

    @staticmethod
    def create(
        path: str | os.PathLike[str],
        crop: CropLike = None,
        method: str = DEFAULT,
        backbone: str | os.PathLike[str] | None = None,
    ) -> "Gallery":
        """Start a gallery file with no entries, on the built-in model of `signature` or `keypoints`.

        backbone: an image-embedding model in ONNX, which a signature's gallery then carries and runs on every picture.
        """
        from edge.teaching.enrolment import create

        create(os.fspath(path), _crop(crop), method, backbone)
        return Gallery.open(path)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def names(self) -> Sequence[str]:
        return self.recogniser.names

    @property
    def labels(self) -> dict[str, int]:
        """How many entries each label has or, in a detector, how many marks."""
        return self.recogniser.labels

    @property
    def zones(self) -> Mapping[str, Sequence[Point]]:
        """Each zone's corners, by its name."""
        return self.stored.data.method.corners if self.recogniser.takes("zones") else {}

    @property
    def crop(self) -> Crop | None:
        return self.recogniser.crop

    @property
    def threshold(self) -> int | None:
        """The greatest gap that counts as known, if the user has stored one."""
        return self.recogniser.acceptance.threshold

    @property
    def min_confidence(self) -> float | None:
        """The least confidence that counts as known, unless a threshold is stored."""
        return self.recogniser.acceptance.min_confidence

    @property
    def stored(self) -> StoredRecogniser:
        """All that a msgpack gallery holds, for work other than searching."""
        if not isinstance(stored := self.recogniser, StoredRecogniser):
            raise GalleryError(f"{self.path} is an ONNX graph, which can only be searched. Use the msgpack gallery.")
        return stored

    @property
    def tables(self) -> TableRecogniser:
        """The same with its method, codes and index, if its job is to rank entries."""
        return as_tables(self.stored, self.path)

    @property
    def ranker(self) -> Ranker:
        """The steps of a search, if its job is to rank entries."""
        return recogniser if isinstance(recogniser := self.recogniser, Ranker) else self.tables

    def search(
        self,
        image: Picture,
        k: int = 10,
        crop: CropLike = None,
        threshold: int | None = None,
        min_confidence: float | None = None,
        *,
        adaptive: AdaptiveBackground | None = None,
        like: Sequence[Picture] | None = None,
        unlike: Sequence[Picture] | None = None,
    ) -> Result:
        """The k nearest entries, and whether the first is the same thing.

        image: a path, a file's bytes, an open file, a PIL image, an RGB, RGBA or grey array, or a Frame.
        crop: used in place of the stored one.
        threshold, min_confidence: either decides `known`, in place of what is stored. 0 confidence accepts all.
        adaptive: for a stream of frames, so that the empty scene follows the light.
        like, unlike: pictures that draw the matches towards them, or push them away. The verdict stays the image's own.
        """
        recogniser, part = self.recogniser, _crop(crop)
        question = Question(checked_k(k), Acceptance.of(threshold, min_confidence), adaptive, None, part)
        frame = frame_for(recogniser, image, part)
        if like is None and unlike is None:
            return recogniser.search(frame, question)
        from edge.recognition.feedback import search_with

        return search_with(Gallery(recogniser, self.path).ranker, frame, question, like, unlike)

    def thumbnail(self, image: Picture, crop: CropLike = None) -> Bytes:
        """The first half of `search`: (3, height, width) planes of YCbCr."""
        ranker = self.ranker
        return ranker.thumbnail(frame_for(ranker, image, _crop(crop)))

    def answer(
        self, thumbnail: Bytes, k: int = 10, threshold: int | None = None, min_confidence: float | None = None
    ) -> Result:
        """The second half of `search`."""
        return self.ranker.answer(thumbnail, Question(checked_k(k), Acceptance.of(threshold, min_confidence)))

    def encode(self, image: Picture, crop: CropLike = None) -> Array:
        """A query's code, for `rank`."""
        ranker = self.ranker
        return ranker.encode(ranker.thumbnail(frame_for(ranker, image, _crop(crop))))

    def rank(self, code: Array, k: int = 10) -> list[Match]:
        """The k entries nearest to a code from `encode`."""
        ranker = self.ranker
        return matches_of(ranker.names, ranker.nearest(code, checked_k(k)))

    def add(
        self,
        image: Picture,
        label: str | None = None,
        name: str | None = None,
        background: bool = False,
        at: Point | None = None,
        zones: str | Sequence[str] = (),
        marks: Sequence[tuple[str, float, float, float, float]] | None = None,
    ) -> Enrolment:
        """Teach a picture, or with background the empty scene. The file has it when this returns.

        name: the part after the label. By default the file's name, or the time.
        at: a point on the object to teach, as fractions of the picture. By default, the largest whole one is taught.
        zones: in a gallery of zones, those whose state is label.
        marks: for a detector, each thing's label, x, y, width and height. By default, those of the file's text file.
        """
        from edge.teaching.changes import Lesson, changing
        from edge.teaching.enrolment import default_name, enrol

        if background and label is not None:
            raise UsageError("The empty scene takes no label.")
        photo = Photo(entry_name(label, name or default_name(image)), rereadable(image))
        lesson = Lesson(background, at, None, [zones] if isinstance(zones, str) else zones, marks, label)
        with changing(path := self._file(), opened=self.recogniser):
            self.recogniser, enrolment = enrol(path, [photo], stop, **lesson._asdict())
        return enrolment

    def set_zones(self, zones: Mapping[str, str | Sequence[Any]]) -> None:
        """Add or move zones, by name. Each is (left, top, right, bottom) or four corners, as fractions."""
        self.recogniser = teaching_of("zones").set_zones(self._file(), zones)

    def remove_zone(self, name: str) -> list[str]:
        """Forget a zone, and the entries that were taught from it. Returns their names."""
        self.recogniser, removed = teaching_of("zones").remove_zone(self._file(), name)
        return removed

    def remove(self, *names: str, label: str | None = None, background: bool = False) -> list[str]:
        """Forget entries by name, or all of a label, or the empty scene. Returns the names that went."""
        from edge.teaching.editing import remove

        self.recogniser, removed = remove(self._file(), names, label, background)
        return removed

    def relabel(self, *names: str, to: str, label: str | None = None) -> dict[str, str]:
        """Give entries, by name or all of a label, the label `to`. Returns each one's new name by its old."""
        from edge.teaching.editing import relabel

        self.recogniser, new_names = relabel(self._file(), names, label, to)
        return new_names

    def set_min_confidence(self, least: float) -> None:
        """Store the least confidence that counts as known, in place of any threshold."""
        from edge.teaching.editing import store_acceptance

        self.recogniser = store_acceptance(self._file(), Acceptance.of(None, least))

    def set_strictness(self, strictness: float) -> None:
        """Store the factor, from 0.5 to 2, by which an inspection gallery multiplies every anomaly."""
        from edge.teaching.editing import store_strictness

        self.recogniser = store_strictness(self._file(), strictness)

    def pictures(self) -> Mapping[str, bytes]:
        """The JPEG of each taught entry, by name, read from the file as it is asked for. A graph keeps none."""
        return stored.data.pictures if isinstance(stored := self.recogniser, StoredRecogniser) else {}

    def info(self) -> dict[str, Any]:
        """What `edge-query info` prints. It checks the whole file, the taught pictures too."""
        if isinstance(recogniser := self.recogniser, StoredRecogniser) and self.path:
            check_every_byte(recogniser, self.path)
        return recogniser.info()

    def _file(self) -> str:
        if self.path is None:
            raise GalleryError("This gallery has no file to change. Use Gallery.open or Gallery.create.")
        if not os.path.exists(self.path):  # `enrol` would start another, on another model
            raise GalleryError(f"{self.path} is no longer there, so it cannot be changed.")
        return self.path


def _crop(crop: CropLike) -> Crop | None:
    return None if crop is None else Crop.of(crop)


def checked_k(k: int) -> int:
    if k < 1:
        raise UsageError(f"k must be at least 1, not {k}.")
    return k
