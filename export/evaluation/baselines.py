"""The other systems of Daptardar and Storer's paper, in floating point, for the workstation only.

Each fits a small model to the blocks of one image, and scores another image by the distortion of its blocks
under that model. The blocks' features are those of the `region` method, so only the model differs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.region import GRID, LIGHTEST
from export.luv import CHROMA_ZERO

SIZE = 8
"""Codewords, or Gaussians, an image."""

POSITIONS = 4
"""Position codewords for each colour, where the two are trained separately."""

POSITION_WEIGHT = 1
"""What one block's width counts for, beside one step of a colour feature."""

RIDGE = 64
"""Added to each Gaussian's variances. With much less, a flat patch's Gaussian is too narrow to fit any other image."""

_COLOUR = 6  # a block's first components; its column and row follow
_PAIRS = np.triu_indices(_COLOUR + 3)
_PLACES = np.indices((GRID, GRID), np.float32)[::-1].reshape(2, -1) - (GRID - 1) / 2
_MIDDLE = np.array([LIGHTEST // 2, *CHROMA_ZERO, 0, 0, 0], np.float32)[:, None]


def _vectors(features: Bytes) -> Array:
    """(blocks, 8) from (6, blocks) features in raster order, near zero so that float32 keeps their squares."""
    return np.vstack([features - _MIDDLE, _PLACES * POSITION_WEIGHT]).T


def _lifted(vectors: Array) -> Array:
    """(components + 2, blocks): each vector, 1, and its squared length. Squared distance is linear in these."""
    return np.vstack([vectors.T, np.ones(len(vectors), np.float32), np.square(vectors).sum(1)])


def _squared_distance(codebook: Array) -> Array:
    """The rows that turn lifted vectors into squared distances to each codeword."""
    return np.column_stack([-2 * codebook, np.square(codebook).sum(1), np.ones(len(codebook), np.float32)])


def _lloyd(vectors: Array, size: int) -> tuple[Array, Array]:
    """A codebook grown by splitting each codeword in two, and each vector's index. size is a power of two."""
    lifted, codebook = _lifted(vectors), vectors.mean(0, keepdims=True)
    indices = np.zeros(len(vectors), int)
    while len(codebook) < size:
        nudge = 0.01 * vectors.std(0)
        codebook = np.vstack([codebook - nudge, codebook + nudge])
        for _ in range(8):
            indices = (lifted.T @ _squared_distance(codebook).T).argmin(1)
            sums = np.eye(len(codebook), dtype=np.float32)[indices].T @ lifted[:-1].T
            used = sums[:, -1] > 0
            codebook[used] = sums[used, :-1] / sums[used, -1:]
    return codebook, indices


def _least_mean(forms: Array, lifted: Array) -> Array:
    """For (models, size, terms) linear forms: the mean over blocks of each model's least."""
    step = 8  # models at a time, so that their products stay in the cache
    parts = (forms[start : start + step] for start in range(0, len(forms), step))
    return np.concatenate([(part @ lifted).min(1).mean(1) for part in parts])


def _fit_colour(blocks: Array) -> Array:
    return _lloyd(blocks[:, :_COLOUR], SIZE)[0]


def _fit_joint(blocks: Array) -> Array:
    return _lloyd(blocks, SIZE)[0]


def _codebook_distortions(codebooks: Array, blocks: Array) -> Array:
    count, size, components = codebooks.shape
    forms = _squared_distance(codebooks.reshape(-1, components)).reshape(count, size, -1)
    return _least_mean(forms, _lifted(blocks[:, :components]))


def _fit_separate(blocks: Array) -> Array:
    """A row for each colour: its codeword, then the column and row of each of its positions."""
    colours, indices = _lloyd(blocks[:, :_COLOUR], SIZE)
    used = np.resize(np.unique(indices), SIZE)  # a plain picture has fewer colours, which then repeat
    places = [_lloyd(blocks[indices == index, _COLOUR:], POSITIONS)[0].reshape(-1) for index in used]
    return np.hstack([colours[used], places])


def _separate_distortions(models: Array, blocks: Array) -> Array:
    colour, place = _lifted(blocks[:, :_COLOUR]), _lifted(blocks[:, _COLOUR:])
    totals = np.empty(len(models), np.float32)
    for number, model in enumerate(models):
        by_colour = _squared_distance(model[:, :_COLOUR]) @ colour
        by_place = _squared_distance(model[:, _COLOUR:].reshape(-1, 2)) @ place
        least = by_colour.min(0)
        barred = (by_colour > least) * np.float32(1e30)  # only the best colour's positions may be used
        totals[number] = (least + (by_place.reshape(SIZE, POSITIONS, -1).min(1) + barred).min(0)).mean()
    return totals


def _products(blocks: Array) -> Array:
    """(45, blocks): the products of each pair of a vector's components and 1. A quadratic is linear in these."""
    extended = _lifted(blocks)[:-1]
    return extended[_PAIRS[0]] * extended[_PAIRS[1]]


def _fit_mixture(blocks: Array) -> Array:
    """A Gaussian mixture by Lloyd clustering: for each Gaussian, the form of a block's cost in nats.

    The cost is (x - mean)' inverse (x - mean) / 2 + ln |covariance| / 2 - ln weight.
    """
    products, indices = _products(blocks), _lloyd(blocks, SIZE)[1]
    for _ in range(6):
        used, forms = np.resize(np.unique(indices), SIZE), []
        for members in (blocks[indices == index].astype(np.float64) for index in used):
            mean = members.mean(0)
            covariance = (members - mean).T @ (members - mean) / len(members) + RIDGE * np.eye(len(mean))
            centring = np.column_stack([np.eye(len(mean)), -mean])
            form = centring.T @ np.linalg.inv(covariance) @ centring / 2
            form[-1, -1] += np.linalg.slogdet(covariance)[1] / 2 - np.log(len(members) / len(blocks))
            forms.append((2 * form - np.diag(form.diagonal()))[_PAIRS])
        mixture = np.array(forms, np.float32)
        indices = (products.T @ mixture.T).argmin(1)
    return mixture


def _mixture_distortions(mixtures: Array, blocks: Array) -> Array:
    return _least_mean(mixtures, _products(blocks))


@dataclass(frozen=True)
class System:
    summary: str
    fit: Callable[[Array], Array]
    """One image's model, from its (blocks, 8) vectors."""
    distortions: Callable[[Array, Array], Array]
    """The mean distortion of one image's vectors under each of some stacked models."""
    multiplications: int
    """The paper's nominal count, for a block and a gallery image."""
    backward: bool = False
    """Whether the query's model compresses the gallery's images, rather than theirs the query."""

    def entry(self, features: Bytes) -> Array:
        """What the gallery keeps of an image's (6, blocks) features."""
        return features if self.backward else self.fit(_vectors(features))

    def distances(self, entries: Array, features: Bytes) -> Array:
        """From a query's features to each of the stacked entries."""
        if self.backward:
            model = self.fit(_vectors(features))[None]
            return np.concatenate([self.distortions(model, _vectors(entry)) for entry in entries])
        return self.distortions(entries, _vectors(features))


SYSTEMS = {
    "codebook": System("one colour codebook an image", _fit_colour, _codebook_distortions, SIZE * 6),
    "backward": System("the same, compressing backward", _fit_colour, _codebook_distortions, SIZE * 6, True),
    "joint": System("colour and position trained jointly", _fit_joint, _codebook_distortions, SIZE * 8),
    "separate": System(
        "colour and position trained separately", _fit_separate, _separate_distortions, SIZE * 6 + POSITIONS * 2
    ),
    "gmm": System("Gaussian-mixture minimum distortion", _fit_mixture, _mixture_distortions, SIZE * (8 * 8 + 8)),
}
