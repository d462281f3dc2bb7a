"""The groups of features that a gallery weighs, each as a centred and trace-normalised linear kernel."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Bytes
from edge.engine.product import product
from edge.engine.signature import FEATURES, GREY_FEATURES, GROUPS, SHAPE_FEATURES, SHAPE_GROUPS
from edge.methods.signature_tangents import discounting


def by_group(**values: float) -> Array:
    """A value for each of the signature's own features, by the last word of its kind's name. Other kinds get 0."""
    return np.repeat(np.array([values.get(name.split()[-1], 0) for name in GROUPS], np.float32), list(GROUPS.values()))


EDGE_TRUST, COLOUR_TRUST = 0.25, 0.4
"""Beside local patterns and steps of colour. Within a group, a ridge holds back a feature that is scaled down."""

ASYMMETRY = 0.3  # the trust in what tells a pattern from its mirror image

JOINS, GUESS_OF_PATTERNS = 0.2, 0.3  # as in `Group`

VARIES = {"contours": 150, "lines": 25, "patterns": 8, "colours": 6}
"""A feature's usual variance between photos of one thing that were taken separately."""

NOISE = 8.0
"""A feature's variance between two frames of a still scene. A group that varies no more gets a weak kernel."""


@functools.cache
def mirrored() -> Array:
    """The order that turns the features of luma into those of the mirror image."""
    edges = np.arange(128).reshape(4, 4, 8)[:, ::-1, -np.arange(8)].ravel()
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1)
    patterns = np.packbits(bits[:, 2 - np.arange(8)], 1).ravel()
    order, start = np.arange(GREY_FEATURES), GROUPS["textureless"]
    for kind in edges, edges, patterns, patterns, patterns:
        order[start : start + len(kind)] = start + kind.astype(int)
        start += len(kind)
    return order


class Group(NamedTuple):
    """columns: where it lies among the features. trust: a scale for each of those.

    guess: its weight in the scores, if no label has several pictures to show one.
    joins: its weight beside the base projection, if there are no scores. It is 0 for a group that the base reads.
    metric: a symmetric map that discounts slight changes of pose.
    """

    name: str
    columns: slice
    trust: Array
    guess: float = 0
    joins: float = 0
    metric: Array | None = None

    def weighed(self, rows: Array) -> Array:
        """(count, its width) rows, which it may spoil, in the metric of the regression. The map is symmetric."""
        if self.metric is not None:
            return product(rows, self.metric)
        if self.name != "patterns":
            return np.multiply(rows, self.trust, out=rows)
        rows *= self.trust * np.float32((1 + ASYMMETRY) / 2)
        rows += rows.take(mirrored(), 1) * np.float32((1 - ASYMMETRY) / (1 + ASYMMETRY))
        return rows


def groups_of(width: int) -> Iterator[Group]:
    """Those of this many features: a backbone's and those of shape, if there are so many, then the signature's own."""
    own = width - FEATURES
    if (start := own - SHAPE_FEATURES) > 0:
        yield Group("backbone", slice(0, start), np.ones(start, np.float32), guess=1, joins=2)
    for name in ("contours", "lines") if own else ():
        size = SHAPE_GROUPS[name]
        yield Group(name, slice(start, start + size), np.ones(size, np.float32), joins=JOINS)
        start += size
    trust = by_group(edges=EDGE_TRUST, patterns=1, balanced=COLOUR_TRUST, colour=COLOUR_TRUST, step=1, spot=1)
    of_luma, of_colour = np.split(trust, [GREY_FEATURES])
    yield Group("patterns", slice(own, own + GREY_FEATURES), of_luma, guess=GUESS_OF_PATTERNS)
    yield Group("colours", slice(own + GREY_FEATURES, width), of_colour, guess=1 - GUESS_OF_PATTERNS)


def _variance(rows: Array) -> float:
    return float(np.einsum("ij,ij->", rows, rows)) / len(rows)


class Kernel(NamedTuple):
    """One group of some pictures. rows: its features, centred, weighed and scaled. gram: their products."""

    group: Group
    centre: Array
    scale: float
    rows: Array
    gram: Array

    @classmethod
    def of(cls, group: Group, features: Bytes, count: int) -> "Kernel":
        """count: how many of the first rows set the centre and the scale."""
        rows = features[:, group.columns].astype(np.float32)
        rows -= (centre := rows[:count].mean(0))
        rows = group.weighed(rows)
        rows *= (scale := float(_variance(rows[:count]) + NOISE * (group.trust**2).sum()) ** -0.5)
        return cls(group, centre, scale, rows, product(rows, rows.T))

    def discounted(self, tangents: Array, count: int) -> "Kernel":
        """With less weight along the tangents of a group of shape. The first `count` rows keep their variance."""
        rows = product(self.rows, metric := discounting(tangents))
        rows *= (gain := np.float32(((_variance(self.rows[:count]) + 1e-6) / (_variance(rows[:count]) + 1e-6)) ** 0.5))
        return self._replace(group=self.group._replace(metric=metric * gain), rows=rows, gram=product(rows, rows.T))

    @property
    def usual_spread(self) -> float:
        """What the group's `VARIES` comes to on the diagonal."""
        return float(VARIES.get(self.group.name, 0) * (self.group.trust**2).sum() * self.scale**2)

    def weights(self, axes: Array) -> Array:
        """What gives `rows @ axes.T` from the centred features. Both are (outputs, its width). It spoils the axes."""
        return self.group.weighed(np.multiply(axes, self.scale, out=axes))
