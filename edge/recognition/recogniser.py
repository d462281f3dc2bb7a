"""What answers queries, whichever file it came from, and the steps from a picture to an answer."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from edge.arrays import Array, Bytes
from edge.errors import UsageError
from edge.imaging.folders import label_of
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame
from edge.kernels.topk import Ranking
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.places import place_of
from edge.recognition.encoder import Sighting
from edge.recognition.unknown import is_known
from edge.results import Match, Result, Thing


class Recogniser(Protocol):
    """One state of a gallery, which never changes, so that several threads may use it at once.

    side: the pixels each way that a picture's cropped part should keep when it is decoded.
    """

    names: Sequence[str]
    crop: Crop | None
    threshold: int
    method_name: str
    copy_gap: int
    side: int
    has_background: bool

    def thumbnail(self, frame: Frame) -> Bytes:
        """(3, height, width) YCbCr planes of a cropped frame."""

    def sighting(self, thumbnail: Bytes, adaptive: AdaptiveBackground | None = None) -> Sighting:
        """What is encoded of a thumbnail, and where its objects are."""

    def encode(self, view: Bytes) -> Array: ...

    def self_distortion(self, code: Array) -> int:
        """The distance from a query to its own picture, had that been stored."""

    def nearest(self, code: Array, k: int) -> Ranking: ...

    def answer(
        self,
        thumbnail: Bytes,
        k: int,
        threshold: int | None,
        on_encoded: Callable[[], object],
        adaptive: AdaptiveBackground | None = None,
    ) -> Result:
        """What `answer_in_steps` gives. on_encoded: called as ranking starts, for whoever times the stages."""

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
    threshold: int | None,
    on_encoded: Callable[[], object],
    adaptive: AdaptiveBackground | None = None,
) -> Result:
    sighting = recogniser.sighting(thumbnail, adaptive)
    codes = [recogniser.encode(view) for view in sighting.views]
    on_encoded()
    threshold = recogniser.threshold if threshold is None else threshold

    def judge(view: Bytes, code: Array) -> Result:
        matches = matches_of(recogniser.names, recogniser.nearest(code, k))
        if not matches:
            return Result(False, None, matches)
        gap = matches[0].distance - recogniser.self_distortion(code)
        known = is_known(gap, threshold, recogniser.copy_gap, thumbnail, view)
        return Result(known, matches[0].label if known else None, matches, gap=gap)

    return placed(list(map(judge, sighting.views, codes)), sighting, thumbnail, recogniser.crop)


def placed(verdicts: Sequence[Result], sighting: Sighting, thumbnail: Bytes, crop: Crop | None) -> Result:
    """The answer for a thumbnail, from the verdict on each of its views."""
    first, size = verdicts[0], (thumbnail.shape[2], thumbnail.shape[1])
    if sighting.empty:
        return first._replace(known=False, label=None, confidence=0.0, empty=True, scene=sighting.scene)
    if sighting.scene is None:
        return first
    things = [
        Thing(*place_of(region, size, crop), verdict.known, verdict.label, verdict.confidence, verdict.matches)
        for region, verdict in zip(sighting.regions, verdicts, strict=False)
    ]
    return first._replace(objects=things or (), scene=sighting.scene)


def matches_of(names: Sequence[str], ranking: Ranking) -> list[Match]:
    found = map(names.__getitem__, ranking.positions.tolist())
    return [Match(name, label_of(name), far) for name, far in zip(found, ranking.distances.tolist(), strict=True)]
