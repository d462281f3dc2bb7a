"""What makes a drawing look like a camera's picture."""

import numpy as np
from PIL import Image

SIZE = 480, 360
FINE = 3
"""Things are drawn this many times as large, for smooth edges."""


def canvas(colour: tuple[int, int, int]) -> Image.Image:
    return Image.new("RGB", (SIZE[0] * FINE, SIZE[1] * FINE), colour)


def photographed(drawing: Image.Image, random: np.random.Generator) -> Image.Image:
    """A canvas at the camera's size, with its own exposure, a slope of light, and noise."""
    light = random.uniform(0.92, 1.08) + np.linspace(-1, 1, SIZE[0])[:, None] * random.uniform(-0.06, 0.06)
    noise = 2 * random.standard_normal((*SIZE[::-1], 1), np.float32)
    return Image.fromarray((np.asarray(drawing.reduce(FINE)) * light + noise).clip(0, 255).astype(np.uint8))
