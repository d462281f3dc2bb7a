"""Stored galleries depend on these kernels' exact results, so every processor and back end must give the same digests.

The digests came from an independent numpy implementation. Inputs come from SHAKE, which no version of numpy changes.
"""

import hashlib
import math

import numpy as np
import pytest

from edge.engine import keypoints, signature
from tests.support import same_on_every_backend


def noise(name, shape, dtype=np.uint8):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(name.encode()).digest(size), dtype).reshape(shape)


def picture(shape, grains):
    """The mean of square patches of noise, of each size."""
    *planes, height, width = shape
    layers = [noise(f"{grain}", (*planes, height // grain, width // grain)) for grain in grains]
    patches = [layer.repeat(grain, -1).repeat(grain, -2) for layer, grain in zip(layers, grains, strict=True)]
    return (np.sum(patches, 0) // len(grains)).astype(np.uint8)


def digest(arrays):
    joined = b"".join(np.asarray(array, "<f8").tobytes() for array in arrays)
    return hashlib.sha256(joined).hexdigest()[:16]


def signature_steps(grains, contrast):
    thumbnail = picture((3, 128, 128), grains) // (256 // contrast) + np.uint8(128 - contrast // 2)
    boundaries = noise("boundaries", (78, 128), np.int8) // 4
    values, strays = signature.features(thumbnail, signature.Codebooks(boundaries, noise("powers", (2048,)) // 2))
    code = signature.project(values, noise("weights", (64, 2592), np.int8), noise("offsets", (64,), np.int32) >> 12)
    return values[:2592], strays, code, signature.laplacian_energy(thumbnail)


def points_of(luma):
    vocabulary = keypoints.Vocabulary(noise("weights", (48, 128), np.int16) >> 12, np.zeros(48, np.int16))
    pyramid, blobs = keypoints.detect(luma, keypoints.ENTRY_POINTS, 3)
    angles = keypoints.orient(pyramid, blobs)
    return keypoints.describe(pyramid, blobs, angles, vocabulary), keypoints.features(pyramid, blobs, angles)


def keypoint_steps(grains, turns):
    """Three parts of a picture are stored. The query is the second, shifted and turned."""
    luma = picture((192, 768), grains)
    entries = [points_of(luma[:, left : left + 256])[0] for left in (0, 256, 512)]
    stored = np.uint8([np.hstack([p[:, :2] // 32, p[:, 2:4] + [4, 0], np.packbits(p[:, 4:] > 0, 1)]) for p in entries])
    points, raw = points_of(np.rot90(luma[9:, 275:530], turns))
    points = points[points[:, keypoints.ANGLE].argsort(kind="stable")]
    file, bits = keypoints.invert(stored, np.full(3, keypoints.ENTRY_POINTS, np.uint8)), keypoints.bits_of(points)
    matches = keypoints.neighbours(file, points, bits)
    votes, best = keypoints.seeds(stored, points, matches, np.arange(len(points)) % 7 == 6)
    seed = int(best[1]) // keypoints.NEIGHBOURS, int(matches.ids.flat[best[1]]) % keypoints.ENTRY_POINTS
    fit = keypoints.verify(points, bits, stored[1], *seed)
    assert votes.argmax() == 1 and len(fit.inliers) > 30
    covered = keypoints.inside(points, [(900.5, -40), (3000, 800), (2500, 2000.25), (100, 1500)])
    return stored, points, raw, *file, bits, *matches, votes, best, *fit, covered


CASES = [
    (signature_steps, (1,), 256, "7bd83ed864cf7a3f"),
    (signature_steps, (2, 8, 32), 256, "e7f229411ba7371c"),
    (signature_steps, (4, 16), 16, "da43884c1da4f164"),
    (signature_steps, (64,), 8, "231b3b34f9bcc375"),
    (keypoint_steps, (2, 4, 16), 0, "d340d5e60ba9c108"),
    (keypoint_steps, (3, 6, 12), 1, "764fe81dd4c02da9"),
]


@pytest.mark.parametrize(("steps", "grains", "setting", "expected"), CASES)
def test_the_kernels_give_the_values_that_stored_galleries_hold(steps, grains, setting, expected):
    assert digest(same_on_every_backend(steps, grains, setting)) == expected
