"""Trains `region`: the colour tables, and the query threshold that gives a wanted mean codebook size."""

import argparse
import bisect
import dataclasses
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.engine.region import LINEAR_LEVELS, LUMINANCE_LEVELS, MAX_LEAVES, SIDE, grow_trees
from edge.errors import UsageError
from edge.imaging.frame import Frame
from edge.methods.region import FIXED_SIZE, MAX_THRESHOLD, REGION_COUNTS, Region
from export.trainers.photos import Photos

COMPACT_MEAN_SIZE = 1.08
_SAMPLE = 1000  # photos that fit the threshold


@dataclass(frozen=True)
class Settings:
    leaves: int = 2
    mean_size: float | None = None
    fixed_size: bool = False
    regions: int = 9
    raw_variance: bool = False


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--leaves", type=int, metavar="N", help=f"codewords stored a region, 1 to {MAX_LEAVES} (default: 2)"
    )
    group.add_argument(
        "--mean-size",
        type=float,
        metavar="S",
        help=f"codewords a region that queries use on average (default: {COMPACT_MEAN_SIZE}); "
        "the paper's best is --leaves 32 --mean-size 5.41",
    )
    group.add_argument("--fixed-size", action="store_true", help="every query uses all the leaves")
    group.add_argument("--regions", type=int, metavar="N", help="1, 4, 9 or 16 regions (default: 9)")
    group.add_argument("--raw-variance", action="store_true", help="the paper's variances, not six standard deviations")


def untrained(settings: Settings) -> Region:
    """The method before its threshold is fitted: every query uses every leaf."""
    if not 1 <= settings.leaves <= MAX_LEAVES:
        raise UsageError(f"--leaves must be from 1 to {MAX_LEAVES}, not {settings.leaves}.")
    if settings.regions not in REGION_COUNTS:
        raise UsageError(f"--regions must be 1, 4, 9 or 16, not {settings.regions}.")
    if settings.mean_size is not None and settings.fixed_size:
        raise UsageError("--mean-size and --fixed-size contradict each other. Give one of them.")
    if settings.mean_size is not None and not 1 <= settings.mean_size <= settings.leaves:
        raise UsageError(f"--mean-size must be from 1 to --leaves ({settings.leaves}), not {settings.mean_size:g}.")
    sample = np.arange(256) / 255
    light = np.where(sample <= 0.04045, sample / 12.92, ((sample + 0.055) / 1.055) ** 2.4)
    luminance = np.linspace(0, 1, LUMINANCE_LEVELS)
    lightness = np.where(luminance > (6 / 29) ** 3, 116 * np.cbrt(luminance) - 16, luminance * (29 / 3) ** 3)
    tables = np.rint(light * (LINEAR_LEVELS - 1)).astype(np.uint16), np.rint(lightness).astype(np.uint8)
    return Region(settings.regions, settings.leaves, FIXED_SIZE, settings.raw_variance, *tables)


def fit_threshold(method: Region, curves: Array, mean_size: float) -> Region:
    """The method whose queries come closest to a mean size, for (photos, regions, leaves) distortions."""
    errors = curves[:, :, :-1] / np.diff(method.starts)[:, None]
    wanted = (mean_size - 1) * len(curves) * method.regions

    def surplus(threshold: int) -> float:
        return int(np.count_nonzero(errors > threshold)) - wanted

    above = bisect.bisect_left(range(MAX_THRESHOLD), 0.0, key=lambda threshold: -surplus(threshold))
    best = min(above, max(above - 1, 0), key=lambda threshold: abs(surplus(threshold)))
    return dataclasses.replace(method, query_threshold=best)


def train(name: str, photos: Photos, settings: Settings, random: np.random.Generator) -> Region:
    method = untrained(settings)
    if settings.fixed_size or settings.leaves == 1:
        return method

    def curves(position: int, frame: Frame) -> Array:
        return grow_trees(method.blocks(frame.thumbnail((SIDE, SIDE))), method.starts, method.leaves)[1]

    measured = photos.map(curves, SIDE, "fitting sizes", random.permutation(len(photos))[:_SAMPLE])
    sample = np.reshape([found for _, found in measured], (-1, method.regions, method.leaves))
    return fit_threshold(method, sample, settings.mean_size or COMPACT_MEAN_SIZE)
