"""A gallery of another size, for asking what that size would cost."""

import dataclasses

import numpy as np

from edge.errors import UsageError
from edge.store.data import GalleryData


def entry_bytes(contents: GalleryData) -> int:
    """The bytes of one entry's code."""
    return sum(column.nbytes for column in contents.columns.values()) // max(len(contents.names), 1)


def scaled(contents: GalleryData, images: int) -> GalleryData:
    """The same entries, each repeated equally often or some left out, in a fixed shuffled order."""
    if not len(contents.names):
        raise UsageError("An empty gallery cannot be scaled. Add some pictures to it first.")
    chosen = np.random.default_rng(0).permutation(max(images, len(contents.names)))[:images] % len(contents.names)
    names = list(contents.names)
    columns = {name: column[chosen] for name, column in contents.columns.items()}
    return dataclasses.replace(contents, names=[names[at] for at in chosen.tolist()], columns=columns, pictures={})
