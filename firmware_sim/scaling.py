"""A gallery of another size, for asking what that size would cost."""

import dataclasses

import numpy as np

from edge.errors import UsageError
from edge.store.data import GalleryData


def entry_bytes(data: GalleryData) -> int:
    """The bytes of one entry's code."""
    return sum(column.nbytes for column in data.columns.values()) // max(len(data.names), 1)


def scaled(data: GalleryData, images: int) -> GalleryData:
    """The same entries, each repeated equally often or some left out, in a fixed shuffled order."""
    if not len(data.names):
        raise UsageError("An empty gallery cannot be scaled. Add some pictures to it first.")
    chosen = np.random.default_rng(0).permutation(max(images, len(data.names)))[:images] % len(data.names)
    names = list(data.names)
    columns = {name: column[chosen] for name, column in data.columns.items()}
    return dataclasses.replace(data, names=[names[at] for at in chosen.tolist()], columns=columns, pictures={})
