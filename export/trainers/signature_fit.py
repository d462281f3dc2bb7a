"""The signature's projections, in closed form, from the features of augmented pictures.

All is measured against how a picture's features vary between its own views. In that metric a direction is a
weighted sum of the pictures, so each way to learn only has to choose the weights, from the pictures' kernel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from edge.arrays import Array
from edge.engine.signature import DIMENSIONS, FEATURES, GREY_FEATURES, GROUPS
from edge.methods.signature import EVEN_RATIO, GUIDED_EVEN_RATIO, Projection
from edge.methods.signature_groups import by_group
from edge.methods.signature_labels import Linear, learn_labels
from edge.methods.signature_scores import Study, scores_of, unit
from export.trainers.signature_augmentation import Augmented

_TRUST = by_group(edges=0.5, patterns=1.4, balanced=0.9, colour=0.6, step=2, spot=2)
_TRUST_IF_GUIDED = by_group(edges=1.5, patterns=1.3, balanced=1, colour=1, step=1, spot=1)
_TRUST_IN_GREY = by_group(edges=1, patterns=0.35)[:GREY_FEATURES]
_LUMA = by_group(edges=1, patterns=1)
_RIDGE = 5e-4
_RIDGE_IN_GREY = 1.5e-4
_CANDIDATES = 2 * DIMENSIONS
_NEIGHBOURS = 5
_COPIES = 0.6
"""What a poor copy changes counts this much beside what an augmentation changes."""

_BASE_STRENGTH = 0.62
"""Beside the labels' scores. A projection of the same photos tells them apart at less than the built-in one needs."""

_MIXED = 0.1
"""Where grey and colour photos each have this share, each kind gets half of the signature."""

Groups = Sequence[tuple[Augmented, float]]
"""The photos' views, if there are any, then the scenes', each with its share of the training."""


class Guides(NamedTuple):
    """What says which photos are alike. The embeddings are a teacher's, one for each photo."""

    labelled: Study | None = None
    embeddings: Array | None = None


class Learned(NamedTuple):
    projection: Linear
    even_ratio: int


class Fitted(NamedTuple):
    colour: Projection
    grey: Projection
    paired: bool
    even_ratio: int


class Space(NamedTuple):
    """The photos, then the procedural scenes, in the metric of their views."""

    photos: int
    shares: Array
    """(pictures,) how much each counts. They add up to 1."""

    centre: Array
    """(FEATURES,)"""

    points: Array
    """(pictures, FEATURES) about the centre."""

    directions: Array
    """(FEATURES, pictures) the direction that picks out each picture."""

    kernel: Array
    """(pictures, pictures) how far each picture lies along each direction."""


def _scenes_share(photos: int) -> float:
    """Procedural scenes fill in for the photos that a small gallery lacks."""
    return 0.12 + 0.88 * 12 / (12 + photos)


def _solve(matrix: Array, right: Array, ridge: Array | float) -> Array:
    matrix[np.diag_indices_from(matrix)] += ridge
    factor = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve(factor, right, check_finite=False)


def _scatter(day: Array, trust: Array) -> Array:
    """The covariance of (pictures, views, FEATURES) features about each picture's mean, and of copies about it."""
    rows = day.astype(np.float32)
    copies = (rows[:, 1] - rows[:, 0]) * np.float32(np.sqrt(_COPIES * (day.shape[1] - 2)))
    rows[:, 1] = 0
    rows -= rows.sum(1, keepdims=True) / (day.shape[1] - 1)
    rows[:, 1] = copies
    rows *= trust / np.sqrt(np.float32(len(day) * (day.shape[1] - 2)))
    rows = rows.reshape(-1, FEATURES)
    return rows.T @ rows


def _space(groups: Groups, photos: int, trust: Array, views: int | None = None) -> Space:
    """views: a picture stands for the mean of this many of its views. With 1 it is exactly what a gallery stores."""
    points = np.concatenate([augmented.day[:, :views].mean(1, np.float32) for augmented, _ in groups])
    shares = np.concatenate(
        [np.full(len(augmented.day), share / len(augmented.day), np.float32) for augmented, share in groups]
    )
    scatter = np.zeros((FEATURES, FEATURES), np.float32)
    for augmented, share in groups:
        scatter += _scatter(augmented.day, trust) * np.float32(share)
    centre = shares @ points
    points -= centre
    directions = _solve(scatter, (points * trust).T, _RIDGE * np.trace(scatter)) * trust[:, None]
    return Space(photos, shares, centre, points, directions, points @ directions)


def _leading(matrix: Array, count: int) -> tuple[Array, Array]:
    """A symmetric matrix's greatest eigenvalues, greatest first, and their vectors."""
    wanted = max(0, len(matrix) - count), len(matrix) - 1
    values, vectors = scipy.linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
    return values[::-1], vectors[:, ::-1]


def _discriminant_whitening(space: Space) -> Array:
    """(FEATURES, _CANDIDATES) the directions that vary most between pictures, relative to within one."""
    roots = np.sqrt(space.shares)[:, None]
    values, vectors = _leading(
        space.kernel * roots * roots.T, min(_CANDIDATES, len(roots) - 1)
    )  # centring costs a rank
    # A power of 0.5 would leave each at its own spread. A little more evens them out.
    return space.directions @ (vectors * roots / values**0.6)


def _regress(space: Space, targets: Array, ridge: float) -> Array:
    """Directions that give the photos these targets. The scenes are drawn gently to zero."""
    kernel, photos = space.kernel, space.photos
    ridges = np.full(len(kernel), 30 * ridge, np.float32)
    ridges[:photos] = ridge
    padded = np.pad(targets.astype(np.float32), ((0, len(kernel) - photos), (0, 0)))
    return space.directions @ _solve(kernel.copy(), padded, ridges * (space.shares @ kernel.diagonal()))


def neighbour_diffusion(points: Array, sharpness: int) -> Array:
    """Each point, at its own length, drawn towards those that a chain of near neighbours links it to.

    sharpness: a link's strength is this power of its cosine.
    """
    units = unit(points)
    likeness = np.maximum(units @ units.T, 0)
    np.fill_diagonal(likeness, 0)
    links = likeness >= np.sort(likeness, 1)[:, -min(_NEIGHBOURS, len(points)), None]
    graph = (
        links * np.float32(0.25) + links.T * np.float32(0.25) + (links & links.T) * np.float32(0.5)
    ) * likeness**sharpness
    scales = 1 / np.sqrt(graph.sum(1, keepdims=True) + 0.25)  # so a picture with no near neighbour stays put
    return unit(_solve(-0.96 * graph * scales * scales.T, units, 1)) * np.linalg.norm(points, axis=1, keepdims=True)


def _from_photos(space: Space) -> Array:
    matrix = _discriminant_whitening(space)
    points = space.points[: space.photos] @ matrix
    return matrix + _regress(space, neighbour_diffusion(points, 2) - points, 0.6)


def _from_teacher(space: Space, embeddings: Array) -> Array:
    units = unit(embeddings)
    units = unit(units - units.sum(0) / (len(units) + 1))
    values, vectors = _leading(units @ units.T, _CANDIDATES)
    return _regress(space, neighbour_diffusion(vectors * np.sqrt(np.maximum(values, 0)), 1), 0.1)


def _mixed(space: Space, parts: Sequence[tuple[Array, float]]) -> Array:
    """The (FEATURES, 64) matrix that keeps most of several matrices, each at its own strength."""
    scaled = []
    for matrix, strength in parts:
        lengths = np.linalg.norm(space.points[: space.photos or None] @ matrix, axis=1)
        scaled.append(matrix * (strength / max(float(lengths.mean()), 1e-12)))
    matrix = np.hstack(scaled)
    units = unit(space.points @ matrix)
    return matrix @ _leading((units.T * space.shares) @ units, DIMENSIONS)[1]


def _in_grey(groups: Groups, colour: Linear, centre: Array) -> Linear:
    """The projection that best gives a picture's signature from the luma of its views, by day or night."""
    size = GREY_FEATURES + 1  # the last input is a constant
    scatter, right = np.zeros((size, size), np.float32), np.zeros((size, DIMENSIONS), np.float32)
    middle = centre[:GREY_FEATURES]
    for augmented, share in groups:
        targets = unit(colour(augmented.day[:, 0]))
        for views in augmented.day[..., :GREY_FEATURES], augmented.night:
            rows = np.pad((views - middle) * _TRUST_IN_GREY, ((0, 0), (0, 0), (0, 1)), constant_values=100)
            weight = np.float32(share / (rows.shape[0] * rows.shape[1]))
            right += rows.sum(1).T @ targets * weight
            rows = rows.reshape(-1, size)
            scatter += rows.T @ rows * weight
    solved = _solve(scatter, right, _RIDGE_IN_GREY * np.trace(scatter[:-1, :-1]))
    grey = solved[:-1] * _TRUST_IN_GREY[:, None]
    return Linear(grey, 100 * solved[-1] - middle @ grey)


def _rounded(projection: Linear, centre: Array, features: int = FEATURES, width: int = DIMENSIONS) -> Projection:
    """Of its first features and outputs."""
    # Views differ in exposure and tint, so training would learn to ignore all that a textureless picture has.
    textureless = np.random.default_rng(0).choice([-127, 127], (DIMENSIONS, GROUPS["textureless"]))
    part = Linear(projection.matrix[:features, :width], projection.offsets[:width])
    return part.rounded(centre[:features], textureless)


def _learned(groups: Groups, guides: Guides, usable: Array | float = 1) -> tuple[Learned, Array]:
    """The projection of the usable features, and their centre."""
    count, (labelled, embeddings) = sum(len(augmented.day) for augmented, _ in groups[:-1]), guides
    if labelled is None and embeddings is None:
        space = _space(groups, count, _TRUST * usable)
        parts = [(_from_photos(space) if count else _discriminant_whitening(space), 1.0)]
    else:
        # Labels and teachers draw a class together. The first part still tells its pictures apart.
        # The unguided metric does that better, but loses a few poor copies where labels pull as well.
        space = _space(groups, count, _TRUST_IF_GUIDED * usable, views=1)
        apart = _discriminant_whitening(space if labelled else _space(groups, count, _TRUST * usable))
        parts = [(apart, 0.7 + groups[-1][1] / 2)]
        if embeddings is not None:
            parts.append((_from_teacher(space, embeddings), 0.6 if labelled else 1))
    matrix = _mixed(space, parts)
    base = Linear(matrix, -space.centre @ matrix)
    if labelled is None:
        return Learned(base, EVEN_RATIO if embeddings is None else GUIDED_EVEN_RATIO), space.centre
    strength = _BASE_STRENGTH if embeddings is None else 1  # a teacher has a share of this base
    kernels = [kernel for kernel in labelled.kernels() if usable is not _LUMA or kernel.group.name != "colours"]
    learned = learn_labels(_rounded(base, space.centre), labelled, kernels, scores_of(labelled, kernels), strength)
    return Learned(learned.projection, GUIDED_EVEN_RATIO), space.centre


def _at_any_hour(augmented: Augmented) -> Augmented:
    night = np.pad(augmented.night, ((0, 0), (0, 0), (0, FEATURES - GREY_FEATURES)))
    return augmented._replace(day=np.concatenate([augmented.day, night], 1))


def _pair(groups: Groups, guides: Guides, width: int) -> Fitted:
    """A signature by colour and another by luma, of this many bytes each."""
    colour, centre = _learned(groups, guides)
    luma, middle = _learned([(_at_any_hour(augmented), share) for augmented, share in groups], guides, _LUMA)
    pair = _rounded(colour.projection, centre, FEATURES, width), _rounded(luma.projection, middle, GREY_FEATURES, width)
    return Fitted(*pair, True, colour.even_ratio)


def fit(photos: Augmented, scenes: Augmented, guides: Guides, paired: bool = False) -> Fitted:
    """paired: whatever the photos, give a whole signature by colour and another by luma."""
    count, grey = len(photos.day), int(photos.grey.sum())
    share = _scenes_share(count)
    groups = [(photos, 1 - share), (scenes, share)]
    if paired:
        return _pair(groups, guides, DIMENSIONS)
    if min(grey, count - grey) >= _MIXED * count:
        return _pair(groups, guides, DIMENSIONS // 2)
    # Grey photos say nothing of their objects' colours, so a gallery of them is searched by luma alone.
    (colour, even_ratio), centre = _learned(groups, guides, _LUMA if grey > 3 + count / 2 else 1)
    in_grey = _rounded(_in_grey(groups, colour, centre), centre, GREY_FEATURES)
    return Fitted(_rounded(colour, centre), in_grey, False, even_ratio)


def fit_general(scenes: Augmented) -> Fitted:
    """From scenes alone."""
    return _pair([(scenes, 1.0)], Guides(), DIMENSIONS)
