"""Learns the keypoints method's vocabulary, from pictures and the same pictures seen from elsewhere.

Discriminant whitening finds the directions in which one point's descriptors agree and different points' differ.
Iterative quantisation, which is k-means with the corners of a cube for its codewords, then turns those directions so
that few values lie near zero, where a sign is unsure.
"""

import argparse
import dataclasses
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from PIL import Image, ImageFilter

from edge.arrays import Array, Bytes
from edge.engine.keypoints import BITS, ENTRY_POINTS, FEATURES, MOST_WORD_BITS, SCALE, Vocabulary, features
from edge.imaging.frame import Frame
from edge.methods.keypoints import DECODED_SIDE, ENTRY_COARSENESS, QUERY_POINTS, Keypoints, blobs_of, thumbnail_size
from edge.store.builtin import general_keypoints
from export.trainers import signature
from export.trainers.photos import Photos

MOST_PHOTOS = 200
LEAST_PAIRS = 10_000
"""With fewer pairs of descriptors than this, which takes about 50 photos, the built-in vocabulary is kept."""

DEVIATION = 1024
"""The standard deviation that a vocabulary gives each value. SURE in keypoints_vote.c is five eighths of it."""

VIEWS = 2
SHRINKAGE = 0.2
"""Of the covariance between views towards the identity, so that no direction is trusted for having hardly varied."""


@dataclass(frozen=True)
class Settings:
    """The method has no options."""


def add_arguments(group: argparse._ArgumentGroup) -> None:
    pass


def _rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _seen(luma: Bytes, matrix: Array, random: np.random.Generator) -> Bytes:
    """A plane warped about its centre, then blurred, dimmed and made noisy."""
    height, width = luma.shape
    centre, inverse = np.array([width, height]) / 2, np.linalg.inv(matrix)
    terms = np.column_stack([inverse / 2, centre - inverse @ centre]).ravel().tolist()
    view = Image.fromarray(luma).transform(
        (2 * width, 2 * height), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR, fillcolor=128
    )
    levels = np.asarray(view.reduce(2).filter(ImageFilter.GaussianBlur(random.uniform(0, 1.2)))) / 255
    levels = levels ** np.exp(random.uniform(-0.6, 0.6)) * random.uniform(60, 255) + random.normal(0, 2, levels.shape)
    return levels.clip(0, 255).astype(np.uint8)


def pairs_in(frame: Frame, random: np.random.Generator) -> Array:
    """(count, 2, FEATURES): the descriptor of an entry's point, and that of the same point in a view of its picture."""
    luma = frame.thumbnail(thumbnail_size(frame.size))[0]
    pyramid, blobs, angles = blobs_of(luma, ENTRY_POINTS, ENTRY_COARSENESS)
    stored, centre, pairs = features(pyramid, blobs, angles), (np.array(luma.shape[::-1]) - 1) / 2, []
    for _ in range(VIEWS):
        turn, axis = random.uniform(0, 2 * np.pi, 2)
        octaves, squash = random.uniform(-1, 0.3), np.sqrt(random.uniform(0.7, 1))
        matrix = 2**octaves * _rotation(turn + axis) @ np.diag([squash, 1 / squash]) @ _rotation(-axis)
        _, seen, seen_angles = view = blobs_of(_seen(luma, matrix, random), QUERY_POINTS)
        expected = (blobs[:, :SCALE] / 16 - centre) @ matrix.T + centre
        same = np.linalg.norm(expected[:, None] - seen[:, :SCALE] / 16, axis=2) < 1 + 0.7 * 2 ** (seen[:, SCALE] / 16)
        same &= abs(seen[:, SCALE] - blobs[:, SCALE, None] - 16 * octaves) < 6
        same &= abs((seen_angles - (angles[:, None] + turn * 128 / np.pi) + 128) % 256 - 128) < 18
        first, second = np.nonzero(same)
        pairs.append(np.stack([stored[first], features(*view)[second]], 1))
    return np.concatenate(pairs)


def _quantising_rotation(values: Array, random: np.random.Generator) -> Array:
    rotation = np.linalg.qr(random.normal(size=(values.shape[1],) * 2))[0]
    for _ in range(20):
        left, _, right = np.linalg.svd(values.T @ np.sign(values @ rotation))
        rotation = left @ right
    return rotation


def fit(pairs: Array, random: np.random.Generator) -> Vocabulary:
    """The steadiest signs come first, since they make the word. Each value is positive for half of all points."""
    descriptors = pairs.reshape(-1, FEATURES).astype(np.float64)
    centred = descriptors - descriptors.mean(0)
    within = np.cov((centred[::2] - centred[1::2]).T) / 2
    within += (SHRINKAGE * np.trace(within) / FEATURES + 1e-6) * np.eye(FEATURES)
    directions = scipy.linalg.eigh(np.cov(centred.T), within)[1][:, : -BITS - 1 : -1]
    directions /= np.maximum((centred @ directions).std(0), 1e-6)
    for part in slice(MOST_WORD_BITS), slice(MOST_WORD_BITS, BITS):
        directions[:, part] = directions[:, part] @ _quantising_rotation(centred[::4] @ directions[:, part], random)
    signs = centred @ directions > 0
    directions = directions[:, np.argsort((signs[::2] != signs[1::2]).mean(0), kind="stable")]
    weights = np.ascontiguousarray(np.rint(DEVIATION * directions.T).astype(np.int64), np.int16)
    return Vocabulary(weights, np.rint(-np.median(descriptors @ weights.T, 0)).astype(np.int64).astype(np.int16))


def train(name: str, photos: Photos, settings: Settings, random: np.random.Generator) -> Keypoints:
    chosen, seed = np.sort(random.permutation(len(photos))[:MOST_PHOTOS]), int(random.integers(2**32))

    def work(position: int, frame: Frame) -> Array:
        return pairs_in(frame, np.random.default_rng([seed, position]))

    found = [pairs for _, pairs in photos.frames(work, DECODED_SIDE, "matching views", chosen)]
    look = signature.train("signature", photos, signature.Settings(), random)
    if sum(map(len, found)) < LEAST_PAIRS:
        return dataclasses.replace(general_keypoints(), look=look)
    return Keypoints(fit(np.concatenate(found), random), "photos", look)
