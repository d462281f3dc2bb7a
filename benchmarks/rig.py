"""A simulated fixed camera: photos pasted on 15% of one background, with shifts, noise and changes of exposure."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from edge.arrays import Array, Bytes

FRAME = (640, 480)
_OBJECT = (248, 186)


@cache
def _noise() -> Array:
    return np.random.default_rng(0).normal(0, 4, (FRAME[1] + 100, FRAME[0] + 100, 3)).astype(np.float32)


@dataclass(frozen=True)
class Rig:
    background: Image.Image
    random: np.random.Generator

    def shot(self, photo: str | None = None, turned: bool = False) -> Bytes:
        """An RGB frame, with the photo as its object or with none."""
        frame = self.background.copy()
        if photo is not None:
            with Image.open(photo) as image:
                thing = image.resize(_OBJECT).convert("RGBA")
            if turned:
                thing = thing.rotate(self.random.uniform(0, 360), Image.Resampling.BILINEAR, expand=True)
            left, top = (np.subtract(FRAME, thing.size) // 2 + self.random.integers((-80, -60), (81, 61))).tolist()
            frame.paste(thing, (left, top), thing)
        x, y = self.random.integers(100, size=2)
        lit = np.asarray(frame) * np.float32(self.random.uniform(0.8, 1.2))
        return np.clip(lit + _noise()[y : y + FRAME[1], x : x + FRAME[0]], 0, 255).astype(np.uint8)
