"""A fixed camera's view with a gate and a row of three lamps."""

import numpy as np
from PIL import Image, ImageDraw

from edge import Gallery
from tests.support import scene

GATE = 0.1, 0.5, 0.45, 0.9
LAMPS = {f"lamp{n + 1}": (0.52 + 0.14 * n, 0.2, 0.64 + 0.14 * n, 0.36) for n in range(3)}
SIZE = 640, 480


def yard(gate="closed", lit=(), shot=0, turn=0, shift=(0, 0)):
    """An RGB array. Shots differ in noise and exposure. turn, shift: of the camera, in degrees and pixels."""
    image = scene(1000, size=SIZE)
    draw = ImageDraw.Draw(image)
    left, top, right, bottom = np.multiply(GATE, SIZE * 2).tolist()
    end = right - 15 if gate == "closed" else left + 45
    for bar in np.linspace(left + 15, end, 10).tolist():
        draw.line((bar, top + 15, bar, bottom - 15), "white", 6)
    for name, box in LAMPS.items():
        left, top, right, bottom = np.multiply(box, SIZE * 2).tolist()
        draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), (60, 60, 66))
        draw.ellipse((left + 12, top + 12, right - 12, bottom - 12), (255, 225, 60) if name in lit else (25, 20, 20))
    random = np.random.default_rng(shot)
    moved = np.asarray(image.rotate(turn, Image.Resampling.BILINEAR, translate=shift))
    return (moved * random.uniform(0.95, 1.05) + random.normal(0, 2, (*SIZE[::-1], 1))).clip(0, 255).astype(np.uint8)


def taught_yard(path):
    """Only the first two lamps are taught."""
    gallery = Gallery.create(path, method="zones")
    gallery.set_zones({"gate": GATE, **LAMPS})
    for shot, (gate, lit, off) in enumerate([("closed", "lamp1", "lamp2"), ("open", "lamp2", "lamp1")] * 2):
        for state, zone in (gate, "gate"), ("lit", lit), ("off", off):
            gallery.add(yard(gate, [lit], shot), state, f"{shot}.png", zones=zone)
    return gallery


def states(result):
    return {name: zone.label for name, zone in result.zones.items()}
