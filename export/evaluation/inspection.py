"""Scoring an inspection gallery on folders of good and bad parts."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Array
from edge.errors import EdgeError, OnError, PictureError
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.results import Result

_GOOD_FOLDERS, _MASK_FOLDERS = {"good", "ok"}, {"ground_truth", "masks"}


class Judged(NamedTuple):
    """kind: the folder that the photo is in."""

    name: str
    path: str
    kind: str
    is_good: bool
    result: Result

    @property
    def passed(self) -> bool:
        return self.result.label == "good"

    @property
    def anomaly(self) -> float:
        """A picture with no verdict does not pass, so it ranks above all that do."""
        return np.inf if self.result.anomaly is None else self.result.anomaly


def auroc(good: Array, bad: Array) -> float:
    """The chance that a bad part has a higher anomaly than a good one. A tie counts half."""
    ordered = np.sort(good)
    below = np.searchsorted(ordered, bad, "left") + np.searchsorted(ordered, bad, "right")
    return float(below.mean() / (2 * len(good)))


def _test_folder(source: str) -> str:
    """Of a folder in MVTec's layout, only `test` holds queries."""
    is_mvtec = all(os.path.isdir(os.path.join(source, part)) for part in ("train", "test"))
    return os.path.join(source, "test") if is_mvtec else source


def judge(gallery: Gallery, sources: Sequence[str], on_error: OnError) -> list[Judged]:
    """Photos within a folder named `good` are of good parts, and all others of bad ones. Masks are left out."""
    judged, seen = [], set()
    for source in map(_test_folder, sources):
        own = os.path.abspath(source if os.path.isdir(source) else os.path.dirname(source))
        for name, path in find_photos([source], on_error):
            folders = [os.path.basename(own), *name.split("/")[:-1]]
            words = {folder.lower() for folder in folders}
            if words & _MASK_FOLDERS or os.path.realpath(path) in seen:
                continue
            seen.add(os.path.realpath(path))
            try:
                result = gallery.search(path)
            except PictureError as error:
                on_error(error)
                continue
            name = f"{folders[-1]}/{name.rpartition('/')[2]}"
            judged.append(Judged(name, path, folders[-1], bool(words & _GOOD_FOLDERS), result))
    if not judged:
        raise EdgeError(f"There is no part to inspect in {', '.join(sources)}.")
    return judged


def _failed_share(judged: Sequence[Judged]) -> float | None:
    return sum(not one.passed for one in judged) / len(judged) if judged else None


def figures(judged: Sequence[Judged]) -> dict[str, Any]:
    """caught, rejected: the shares of the bad and of the good parts that did not pass. None where there are none."""
    good, bad = ([one for one in judged if one.is_good == wanted] for wanted in (True, False))
    anomalies = (np.array([one.anomaly for one in part]) for part in (good, bad))
    return {
        "good": len(good),
        "bad": len(bad),
        "auroc": auroc(*anomalies) if good and bad else None,
        "caught": _failed_share(bad),
        "rejected": _failed_share(good),
        "caught_by_kind": {
            kind: _failed_share([one for one in bad if one.kind == kind]) for kind in sorted({one.kind for one in bad})
        },
        "mistakes": [one.name for one in judged if one.passed != one.is_good],
    }
