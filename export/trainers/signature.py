"""Learns the signature's projections."""

import argparse
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from edge.arrays import Array
from edge.frame import Frame
from edge.kernels.signature_features import GREY_FEATURES, SIDE, features
from edge.methods.signature import Projection, Signature
from export.photos import Photos
from export.trainers.signature_scenes import scene
from export.trainers.signature_views import SOURCE_SIDE, Studio


@dataclass(frozen=True)
class Settings:
    pass


def add_arguments(group: argparse._ArgumentGroup) -> None:
    pass


def shoot(frame: Frame, random: np.random.Generator) -> Array:
    studio = Studio(frame, random)
    views = [frame.thumbnail((SIDE, SIDE)), *(studio.by_day(studio.framed(1 + n % 2)) for n in range(4))]
    return np.array([features(view)[0] for view in views])


def _rounded(matrix: Array, centre: Array) -> Projection:
    weights = np.rint(matrix.T * (127 / np.abs(matrix).max()))
    return Projection(np.ascontiguousarray(weights, np.int8), np.rint(-weights @ centre).astype(np.int32))


def _solve(scatter: Array, right: Array) -> Array:
    return scipy.linalg.solve(scatter + np.eye(len(scatter)) * np.trace(scatter) / 2000, right, assume_a="pos")


def fit(shots: Array, learned_from: str) -> Signature:
    means = shots.mean(1)
    within = (shots - means[:, None]).reshape(-1, shots.shape[2])
    centre = means.mean(0)
    between = means - centre
    solved = _solve(within.T @ within, between.T)
    values, vectors = np.linalg.eigh(between @ solved)
    matrix = (solved @ vectors / np.sqrt(np.abs(values)))[:, :-65:-1]
    rows = shots.reshape(within.shape) - centre
    luma = rows[:, :GREY_FEATURES]
    grey = _solve(luma.T @ luma, luma.T @ (rows @ matrix))
    return Signature(_rounded(matrix, centre), _rounded(grey, centre[:GREY_FEATURES]), 800, 9000, learned_from)


def train(name: str, photos: Photos, settings: Settings, random: np.random.Generator) -> Signature:
    seed = int(random.integers(2**32))
    chosen = np.sort(random.permutation(len(photos))[:1000])
    shots = photos.map(lambda n, frame: shoot(frame, np.random.default_rng([seed, n])), SOURCE_SIDE, "training", chosen)
    return fit(np.array([shot for _, shot in shots] + [shoot(scene(random), random) for _ in range(100)]), "photos")
