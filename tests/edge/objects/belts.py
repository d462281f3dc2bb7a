"""A simulated fixed camera, with parts whose places are known."""

import numpy as np
from PIL import Image

from edge import Gallery
from tests.support import scene

SIZE = 320, 240
BELT = Image.new("RGB", SIZE, (150, 150, 145))


def belt(*parts, ground=BELT, light=1.0, shot=0):
    """An RGB frame. parts: the seed of a 64×48 picture, its left and its top. light: a gain, or one for each pixel."""
    frame = ground.copy()
    for seed, left, top in parts:
        frame.paste(scene(seed, size=(64, 48)), (left, top))
    noise = np.random.default_rng(shot).normal(0, 1.5, (240, 320, 1))
    return (np.asarray(frame) * np.atleast_3d(light) + noise).clip(0, 255).astype(np.uint8)


def taught(path, ground=BELT, crop=None):
    """A gallery of the empty scene and of parts 0, 1 and 2."""
    gallery = Gallery.create(path, crop)
    gallery.add(belt(ground=ground, shot=99), background=True)
    for seed in range(3):
        gallery.add(belt((seed, 140, 100), ground=ground, shot=seed), f"part{seed}")
    return gallery


def box_of(left, top, width=64, height=48):
    return left / 320, top / 240, (left + width) / 320, (top + height) / 240


def labels(result):
    """From left to right."""
    return [thing.label for thing in sorted(result.objects, key=lambda thing: thing.centre)]
