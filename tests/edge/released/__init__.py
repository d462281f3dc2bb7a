"""Galleries as each released format version wrote them, with their answers. Never write one again.

The objects of v1/signature-taught-rig are cut out again on opening, so its answers are those that 0.2 gave.
"""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def picture(seed, view=0):
    """An RGB pattern from integer arithmetic alone, so that it is the same with every version of every library."""
    y, x = np.indices((96, 128), np.int64)
    patch = (x + 3 * view) // (7 + 4 * seed) * 31 + (y + 2 * view) // (19 - 2 * seed) * 17
    channels = [
        (patch * patch * (seed + step) + 70 * seed * step) % 150 + 20 * ((seed + step) % 5) for step in (1, 2, 3)
    ]
    return np.dstack(channels).astype(np.uint8)


def on_belt(seed, view=0):
    """A picture on a plain background, or with None the background alone."""
    frame = np.full((192, 256, 3), (10, 60, 10), np.uint8)
    if seed is not None:
        frame[20 + 9 * view :, 30 + 15 * view :][:96, :128] = picture(seed)
    return frame


def answers(gallery):
    queries = [
        picture(0),
        *(picture(seed, 2) for seed in range(5)),
        on_belt(None),
        on_belt(1, 3),
        picture(1)[..., [0, 0, 0]],
    ]
    return [gallery.search(query, k=3).as_json() for query in queries]
