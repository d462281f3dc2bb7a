"""Wang's subset of Corel, in either layout that it comes in, and what a rerun on it returns."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from edge.arrays import Array
from edge.errors import EdgeError, OnError
from edge.imaging.folders import Photo, find_photos, label_of


class Rerun(NamedTuple):
    tables: Mapping[str, str]
    """Markdown, by heading."""
    figure: Figure


def find_corel(folder: str | os.PathLike[str], on_error: OnError) -> list[Photo]:
    """The photos, labelled by the folder that each lies in or else, as Wang numbers them, by their hundreds."""
    photos = []
    for name, path in find_photos([folder], on_error):
        file = PurePosixPath(name)
        if not file.parent.name and not file.stem.isdecimal():
            raise EdgeError(f"{path} has no class. Give Wang's 0.jpg to 999.jpg, or a folder for each class.")
        photos.append(Photo(f"{file.parent.name or int(file.stem) // 100}/{file.name}", path))
    counts = Counter(label_of(photo.name) for photo in photos)
    if len(counts) < 2 or min(counts.values()) < 2:
        raise EdgeError(f"{folder} is not like Wang's set: it needs two classes or more, of two photos or more.")
    return sorted(photos, key=lambda photo: photo.name)


def drawn(names: Sequence[str], each: int, random: np.random.Generator) -> Array:
    """The positions of some photos of each class, at random."""
    labels = np.array([label_of(name) for name in names])
    return np.concatenate([random.permutation(np.flatnonzero(labels == label))[:each] for label in np.unique(labels)])
