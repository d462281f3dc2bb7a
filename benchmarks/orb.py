"""The keypoints method's peer: OpenCV's ORB, with FLANN's locality-sensitive hashing and `findHomography`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from edge.arrays import Bytes

SHORTLIST = 4
LEAST_INLIERS = 12
RATIO = 0.8

_LSH: Any = {"algorithm": 6, "table_number": 6, "key_size": 24, "multi_probe_level": 1}
"""OpenCV's tutorial gives a key of 12 bits, which suits one picture and is many times slower for a thousand.
Probing no neighbouring keys is three times as fast as this, and names a fifth fewer covers."""


class Orb:
    """It takes ORB's default of 500 points from each RGB array."""

    def __init__(self, pictures: Iterable[Bytes]) -> None:
        cv2.setNumThreads(1)
        self._orb: Any = cv2.ORB.create()
        places, descriptors = zip(*map(self._described, pictures), strict=True)
        self._owners = np.repeat(np.arange(len(places)), list(map(len, places)))
        self._places, self._descriptors = np.concatenate(places), np.concatenate(descriptors)
        self._index: Any = cv2.flann.Index(self._descriptors, _LSH)

    def _described(self, picture: Bytes) -> tuple[Any, Any]:
        points, descriptors = self._orb.detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None)
        if descriptors is None:
            return np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8)
        return cv2.KeyPoint.convert(points), descriptors

    def search(self, picture: Bytes) -> int | None:
        """The position of the picture with most inliers, among those with most matches that pass the ratio test."""
        places, descriptors = self._described(picture)
        if not len(places):
            return None
        nearest, distances = self._index.knnSearch(descriptors, 2, params={})
        matches = defaultdict(list)
        for point in np.flatnonzero((nearest[:, 0] >= 0) & (distances[:, 0] < RATIO * distances[:, 1])):
            matches[int(self._owners[nearest[point, 0]])].append(point)
        best, most = None, LEAST_INLIERS - 1
        for position, points in sorted(matches.items(), key=lambda item: -len(item[1]))[:SHORTLIST]:
            if len(points) > most:
                mask = cv2.findHomography(self._places[nearest[points, 0]], places[points], cv2.RANSAC, 5.0)[1]
                if mask is not None and mask.sum() > most:
                    best, most = position, int(mask.sum())
        return best
