"""Refining a search with pictures of what is wanted and what is not (Rocchio's relevance feedback).

Rocchio moves the query towards the mean of the first and away from that of the second. For squared distances, the same
weighted sum of each entry's distances gives the same order, and that form serves every method.
"""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.engine.topk import NO_LIMIT, Ranking, smallest
from edge.errors import UsageError
from edge.imaging.frame import Frame
from edge.imaging.images import Picture
from edge.recognition.recogniser import Question, Ranker, frame_for, matches_of
from edge.results import Result

LIKED, UNLIKED = 3.0, 1.5
"""The weights of the two means, where the query has 1. They were chosen on sets other than Wang."""


def refined(ranker: Ranker, query: Array, liked: Sequence[Array], unliked: Sequence[Array], k: int) -> Ranking:
    """The k entries nearest to the refined query. Each argument holds codes from the ranker's `encode`."""
    if ranker.job == "keypoints":
        raise UsageError("--like and --unlike need distances that can be averaged, which keypoints does not give.")
    count = len(ranker.names)
    against = UNLIKED if liked else UNLIKED / (1 + LIKED)  # so that the weights' total stays positive
    weighted = [(1.0, query), *((LIKED / len(liked), code) for code in liked)]
    weighted += [(-against / len(unliked), code) for code in unliked]
    totals = np.zeros(count)
    for weight, code in weighted:
        positions, distances = ranker.nearest(code, max(count, 1))
        totals[positions] += weight * distances
    totals /= sum(weight for weight, _ in weighted)
    return smallest(np.minimum(totals - totals.min(initial=0), NO_LIMIT).round(), k)


def search_with(
    ranker: Ranker, frame: Frame, question: Question, like: Sequence[Picture] | None, unlike: Sequence[Picture] | None
) -> Result:
    """The answer for a cropped frame, with refined matches in the place of its own."""

    def codes(pictures: Sequence[Picture] | None) -> list[Array]:
        if not isinstance(pictures, list | tuple | None):
            raise UsageError(f"like and unlike are lists of pictures, not {type(pictures).__name__}.")
        return [ranker.encode(ranker.thumbnail(frame_for(ranker, picture))) for picture in pictures or ()]

    liked, unliked, result = codes(like), codes(unlike), ranker.search(frame, question)
    if not (liked or unliked):
        return result
    ranking = refined(ranker, ranker.encode(ranker.thumbnail(frame)), liked, unliked, question.k)
    return result._replace(matches=matches_of(ranker.names, ranking))
