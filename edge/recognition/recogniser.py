"""What answers for a gallery, whatever its job and whichever kind of file it came from."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge.arrays import Array, Bytes
from edge.engine import backend
from edge.engine.segment import Region
from edge.engine.topk import Ranking
from edge.errors import UsageError
from edge.imaging.folders import OTHER, label_counts, label_of
from edge.imaging.frame import Crop, Frame, Size
from edge.imaging.images import Picture, read_frame
from edge.jobs import JOBS
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.places import place_of
from edge.recognition.confidence import STORED, Acceptance
from edge.results import Match, Result, Thing
from edge.store.container import FORMAT_VERSION, Reader
from edge.store.data import GalleryData


class Question(NamedTuple):
    """What a search is asked, beside its frame.

    acceptance: in place of the gallery's own, if it sets anything.
    on_stage: called after the thumbnail and after encoding, for whoever times them.
    crop: the part of the picture that the frame is, if that is not the stored one.
    left_out: the position of an entry to pass over, for a leave-one-out evaluation.
    """

    k: int = 10
    acceptance: Acceptance = STORED
    adaptive: AdaptiveBackground | None = None
    on_stage: Callable[[], object] | None = None
    crop: Crop | None = None
    left_out: int = -1

    def end_stage(self) -> None:
        if self.on_stage:
            self.on_stage()


class Recogniser(abc.ABC):
    """One state of a gallery, which never changes, so that several threads may use it at once.

    job: its name in `edge.jobs.JOBS`.
    side: the pixels each way that a picture's cropped part should keep when it is decoded.
    """

    job: str
    names: Sequence[str]
    crop: Crop | None
    acceptance: Acceptance
    method_name: str
    side: int
    has_background: bool

    @property
    def labels(self) -> dict[str, int]:
        """Each that it can answer, with how many examples it has."""
        return label_counts(self.names)

    @property
    def has_places(self) -> bool:
        """Whether it answers for things or zones, and not for the whole picture."""
        return JOBS[self.job].has_places

    def takes(self, option: str) -> bool:
        """Whether a user may give it this, as `Job.takes` lists."""
        return option in JOBS[self.job].takes

    @property
    def taught_crop(self) -> Crop | None:
        """The part of a photo that its entry is made from."""
        return self.crop if JOBS[self.job].crops_lessons else None

    def names_by_label(self) -> dict[str | None, list[str]]:
        """The entries of each label, and under None those that have none."""
        names: dict[str | None, list[str]] = {}
        for name in self.names:
            names.setdefault(label_of(name), []).append(name)
        return names

    @abc.abstractmethod
    def search(self, frame: Frame, question: Question) -> Result:
        """The answer for a frame that is cropped already."""

    @abc.abstractmethod
    def info(self) -> dict[str, Any]:
        """What `edge-query info` prints."""


class Ranker(Recogniser):
    """One whose job is to rank entries, and which shows the steps of that.

    thumbnail: gives the (3, height, width) YCbCr planes of a cropped frame.
    encode: gives the code of a thumbnail's whole picture, or of its largest object.
    nearest: gives the k entries nearest to a code.
    """

    copy_gap: int
    thumbnail: Callable[[Frame], Bytes]
    encode: Callable[[Bytes], Array]
    nearest: Callable[[Array, int], Ranking]

    def search(self, frame: Frame, question: Question) -> Result:
        thumbnail = self.thumbnail(frame)
        question.end_stage()
        return self.answer(thumbnail, question)

    @abc.abstractmethod
    def answer(self, thumbnail: Bytes, question: Question) -> Result:
        """The rest of `search`."""

    @abc.abstractmethod
    def self_distortion(self, code: Array) -> int:
        """The distance from a query to its own picture, had that been stored."""


class StoredRecogniser(Recogniser):
    """One for a msgpack gallery. It shows its data to whatever changes or exports that."""

    def __init__(self, data: GalleryData[Any], file: Reader | None = None) -> None:
        self.data, self.file, self.job, self.names, self.crop = data, file, data.job, data.names, data.crop
        self.acceptance, self.method_name = Acceptance.stored_in(data.settings), data.method.name
        self.has_background = data.background is not None

    def check_columns(self) -> None:
        """Raise ImpossibleData for a fault that a search does not mind, but that a writer would meet."""

    def facts(self) -> dict[str, Any]:
        """What its job adds to `info`."""
        return {}

    def info(self) -> dict[str, Any]:
        data, labels = self.data, self.labels
        return {
            "job": self.job,
            "method": self.method_name,
            "images": len(data.names),
            "labels": len(labels),
            "taught": len(data.pictures),
            "bytes": self.file and self.file.length,
            "model_bytes": sum(table.nbytes for table in data.method.tables.values()),
            "code_bytes": sum(column.nbytes for column in data.columns.values()) // max(len(data.names), 1),
            "format_version": self.file.version if self.file else FORMAT_VERSION,
            "kernels": backend.name,
            "crop": data.crop,
            **({"camera": data.settings["camera"]} if "camera" in data.settings else {}),
            **self.acceptance._asdict(),
            "empty_scenes": len(data.background.looks) if data.background else 0,
            "label_counts": labels,
        } | self.facts()


def frame_for(recogniser: Recogniser, picture: Picture, crop: Crop | None = None) -> Frame:
    """The part of a picture that counts: what lies in crop, or else in the stored one."""
    if recogniser.has_background and crop not in (None, recogniser.crop):
        raise UsageError("This gallery has an empty scene, which fits only the stored crop.")
    crop = crop or recogniser.crop
    return read_frame(picture, recogniser.side, crop).cropped(crop)


def placed(
    first: Result, found: Sequence[tuple[Region, Result]], empty: bool, scene: str | None, size: Size, crop: Crop | None
) -> Result:
    """The answer before an empty scene of this size, from the first verdict and each object with its own."""
    if empty:
        return first._replace(known=False, label=None, confidence=0.0, empty=True, scene=scene)
    things = []
    for region, own in found:
        verdict, inspected = (own.known, own.label, own.confidence, own.matches), (own.anomaly, own.defects, own.heat)
        things.append(Thing(*place_of(region, size, crop), *verdict, None, None, *inspected))
    return first._replace(objects=things or (), scene=scene)


def matches_of(names: Sequence[str], ranking: Ranking) -> list[Match]:
    found = map(names.__getitem__, ranking.positions.tolist())
    return [Match(name, label_of(name), far) for name, far in zip(found, ranking.distances.tolist(), strict=True)]


def verdict_of(matches: list[Match], gap: int, sure: float, acceptance: Acceptance) -> Result:
    """What the C library says of a ranking, for the searches that it does not make. gap, sure: the first match's."""
    if matches[0].label == OTHER:
        return Result(False, None, matches, False, gap, 0)
    known = acceptance.accepts(gap, sure)
    return Result(known, matches[0].label if known else None, matches, False, gap, sure)
