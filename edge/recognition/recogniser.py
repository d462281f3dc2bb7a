"""What answers queries, whichever file it came from, and the steps from a picture to an answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from edge.arrays import Array, Bytes
from edge.engine.topk import NO_LIMIT, Ranking
from edge.errors import UsageError
from edge.imaging.folders import label_of
from edge.imaging.frame import Crop, Frame, Size
from edge.imaging.images import Picture, read_frame
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.places import place_of
from edge.recognition.confidence import Acceptance, confidence, other_class_distance
from edge.recognition.encoder import Detections
from edge.results import Match, Result, Thing

_FIRST_LOOK = 8  # entries ranked whatever k is, since another class is usually among them


class Recogniser(Protocol):
    """One state of a gallery, which never changes, so that several threads may use it at once.

    side: the pixels each way that a picture's cropped part should keep when it is decoded.
    locates: its method finds things in clutter, so an answer with no objects means that none is there.
    """

    names: Sequence[str]
    crop: Crop | None
    acceptance: Acceptance
    method_name: str
    copy_gap: int
    side: int
    has_background: bool
    locates: bool

    @property
    def label_counts(self) -> Mapping[str, int]: ...

    def thumbnail(self, frame: Frame) -> Bytes:
        """(3, height, width) YCbCr planes of a cropped frame."""

    def detect(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Detections:
        """What is encoded of a thumbnail, and where its objects are."""

    def encode(self, view: Bytes, outline: Array | None = None) -> Array: ...

    def self_distortion(self, code: Array) -> int:
        """The distance from a query to its own picture, had that been stored."""

    def nearest(self, code: Array, k: int) -> Ranking: ...

    def even_gap(self, code: Array, self_distortion: int) -> int:
        """The gap at which this query's match is as likely an impostor as not."""

    def answer(
        self,
        thumbnail: Bytes,
        k: int,
        acceptance: Acceptance,
        on_encoded: Callable[[], object],
        adaptive: AdaptiveBackground | None = None,
        crop: Crop | None = None,
    ) -> Result:
        """on_encoded: called as ranking starts, for whoever times the stages.

        crop: the part that the thumbnail shows, if that is not the stored one.
        """

    def info(self) -> dict[str, Any]: ...


def frame_for(recogniser: Recogniser, picture: Picture, crop: Crop | None = None) -> Frame:
    """The part of a picture that counts: what lies in crop, or else in the stored one."""
    if recogniser.has_background and crop not in (None, recogniser.crop):
        raise UsageError("This gallery has an empty scene, which fits only the stored crop.")
    crop = crop or recogniser.crop
    return read_frame(picture, recogniser.side, crop).cropped(crop)


def answer_in_steps(
    recogniser: Recogniser,
    thumbnail: Bytes,
    k: int,
    acceptance: Acceptance,
    on_encoded: Callable[[], object],
    adaptive: AdaptiveBackground | None = None,
) -> Result:
    detections = recogniser.detect(thumbnail, adaptive)
    codes = detections.codes(recogniser.encode)
    on_encoded()
    verdicts = [judge(recogniser, code, k, acceptance) for code in codes]
    return placed(verdicts, detections, (thumbnail.shape[2], thumbnail.shape[1]), recogniser.crop)


def judge(recogniser: Recogniser, code: Array, k: int, acceptance: Acceptance) -> Result:
    """The answer for one code. acceptance: in place of the gallery's own, if it sets anything."""
    names, ranking = recogniser.names, recogniser.nearest(code, max(k, _FIRST_LOOK))
    matches = matches_of(names, Ranking(ranking.positions[:k], ranking.distances[:k]))
    if not matches:
        return Result(False, None, matches)
    label, other_class = matches[0].label, other_class_distance(names, ranking)
    if other_class == NO_LIMIT and label is not None and (count := recogniser.label_counts[label]) < len(names):
        other_class = other_class_distance(names, recogniser.nearest(code, count + 1))
    own = recogniser.self_distortion(code)
    gap = matches[0].distance - own
    sure = confidence(gap, other_class - own, recogniser.even_gap(code, own)) / 1000
    known = acceptance.over(recogniser.acceptance).accepts(gap, sure)
    return Result(known, label if known else None, matches, False, gap, sure)


def placed(verdicts: Sequence[Result], detections: Detections, size: Size, crop: Crop | None) -> Result:
    """The answer for a thumbnail of this size, from the verdict on each of its views."""
    first = verdicts[0]
    if detections.empty:
        return first._replace(known=False, label=None, confidence=0.0, empty=True, scene=detections.scene)
    if detections.scene is None:
        return first
    things = [
        Thing(*place_of(region, size, crop), verdict.known, verdict.label, verdict.confidence, verdict.matches)
        for region, verdict in zip(detections.regions, verdicts, strict=False)
    ]
    return first._replace(objects=things or (), scene=detections.scene)


def matches_of(names: Sequence[str], ranking: Ranking) -> list[Match]:
    found = map(names.__getitem__, ranking.positions.tolist())
    return [Match(name, label_of(name), far) for name, far in zip(found, ranking.distances.tolist(), strict=True)]
