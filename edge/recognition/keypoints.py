"""The job of finding where stored pictures lie in a frame."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from PIL import Image

from edge.arrays import Arrays, Bytes
from edge.engine.topk import Ranking
from edge.errors import EdgeError, UsageError
from edge.imaging.frame import Crop, Size
from edge.imaging.images import read_frame
from edge.methods.keypoints import DECODED_SIDE, Keypoints
from edge.methods.keypoints_index import EVEN_GAP, KeypointIndex, Placement
from edge.objects.places import Place
from edge.recognition.confidence import MIN_CONFIDENCE, Acceptance, confidence, other_class_distance
from edge.recognition.recogniser import Question, Ranker, matches_of, verdict_of
from edge.recognition.tables import Encoder, TableRecogniser
from edge.results import Corners, Point, Result, Thing, area_of
from edge.store.data import Background


def _place(corners: Sequence[Point], size: Size, crop: Crop) -> tuple[Place, list[Point]]:
    """From a thumbnail's pixels to fractions of the uncropped picture. Only the corners may lie outside the crop."""
    across, down = (crop.right - crop.left) / size[0], (crop.bottom - crop.top) / size[1]
    outer = [(round(crop.left + x * across, 4) + 0, round(crop.top + y * down, 4) + 0) for x, y in corners]  # no -0.0
    xs = [min(max(x, crop.left), crop.right) for x, _ in outer]
    ys = [min(max(y, crop.top), crop.bottom) for _, y in outer]
    left, top, right, bottom = box = min(xs), min(ys), max(xs), max(ys)
    a, b, c, d = (complex(*corner) for corner in corners)
    axis = max(b - a + c - d, d - a + c - b, key=abs)
    angle = (math.degrees(math.atan2(axis.imag, axis.real)) + 90) % 180 - 90
    area = min(abs(area_of(outer)), (right - left) * (bottom - top))
    return Place(box, (round(sum(xs) / 4, 4), round(sum(ys) / 4, 4)), round(area, 6), round(angle, 1)), outer


def _confidence(names: Sequence[str], ranking: Ranking) -> float:
    """An untaught thing may share as much as another label does, as cards share a frame. So that label's evidence, the
    inverse of its gap, adds to the impostor's.
    """
    other = other_class_distance(names, ranking)
    return confidence(int(ranking.distances[0]), other, EVEN_GAP * other // (EVEN_GAP + other)) / 1000


def _located(
    placements: Sequence[Placement], names: Sequence[str], k: int, acceptance: Acceptance, size: Size, crop: Crop | None
) -> Result:
    """Each placement is an object if it is known or is likely there, as it may be when its label is unsure.

    Only the entries at its own place compete with it, so two things in one frame do not lower each other's confidence.
    size: the thumbnail's.
    """
    verdicts, things = [], []
    for ranking, corners in placements:
        matches = matches_of(names, Ranking(ranking.positions[:k], ranking.distances[:k]))
        verdicts.append(own := verdict_of(matches, matches[0].distance, _confidence(names, ranking), acceptance))
        if corners and (own.known or matches[0].distance <= EVEN_GAP):
            place, outer = _place(corners, size, crop or Crop(0, 0, 1, 1))
            things.append((Thing(*place, own.known, own.label, own.confidence, matches, outer), own))
    if not things:
        return max(verdicts, key=lambda verdict: verdict.confidence)
    things.sort(key=lambda pair: -pair[0].area)
    return things[0][1]._replace(objects=[thing for thing, _ in things])


@dataclass(frozen=True, eq=False)
class LocatingEncoder(Encoder):
    """For a method that finds its things in the whole frame by itself."""

    method: Keypoints
    job, side = "keypoints", DECODED_SIDE
    pointing_is_futile = "whole: keypoints cuts nothing out.", "Crop it to the thing."

    def objection(self, thumbnail: Bytes, entry: Arrays) -> str | None:
        if self.method.finds_again(thumbnail, entry):
            return None
        return "it has too little texture of its own to be found again. The signature method can learn such things."

    def cohort(self) -> Arrays:
        return self.no_entries()


class KeypointRecogniser(TableRecogniser):
    """Verifying a homography takes floating point, so Python makes the steps of this search."""

    index: KeypointIndex
    search = Ranker.search

    def answer(self, thumbnail: Bytes, question: Question) -> Result:
        if question.left_out >= 0:  # entries compete for a frame's points, so it must not be in the index
            others = KeypointRecogniser(self.data.without([self.names[question.left_out]]))
            return others.answer(thumbnail, question._replace(left_out=-1))
        code, size, k = self.encode(thumbnail), (thumbnail.shape[2], thumbnail.shape[1]), question.k
        question.end_stage()
        if not self.names:
            return Result(False, None, [])
        acceptance = question.acceptance.over(self.acceptance)
        refute = functools.partial(self._refuted, thumbnail, max(acceptance.min_confidence or 0, MIN_CONFIDENCE))
        return _located(self.index.locate(code, k, refute), self.names, k, acceptance, size, question.crop or self.crop)

    def _refuted(self, thumbnail: Bytes, sure: float, ranking: Ranking, tied: Mapping[int, Corners]) -> set[int]:
        """Comparing pixels takes longer than all the rest, so it is done only for an answer that is less than sure."""
        if _confidence(self.names, ranking) >= sure:
            return set()
        from edge.methods.keypoints_printings import refuted

        pictures = {at: (luma, corners) for at, corners in tied.items() if (luma := self._luma(at))}
        if len(pictures) < 2:
            return set()
        return {list(pictures)[loser] for loser in refuted(Image.fromarray(thumbnail[0]), list(pictures.values()))}

    @functools.cached_property
    def _luma(self) -> Callable[[int], Image.Image | None]:
        names, pictures, side = self.names, self.data.pictures, self.side

        @functools.lru_cache(16)
        def luma(position: int) -> Image.Image | None:
            try:
                frame = read_frame(pictures[names[position]], side)
            except (KeyError, EdgeError):  # it was built and not taught, or another file has been copied over this one
                return None
            return Image.fromarray(frame.thumbnail(frame.size)[0])

        return luma


def encoder(method: Keypoints, background: Background | None) -> Encoder:
    if background:
        raise UsageError(
            f"The {method.name} method finds things in any surroundings, so it takes no empty scene. "
            "Leave that out, or use another method."
        )
    return LocatingEncoder(method)


recogniser = KeypointRecogniser
