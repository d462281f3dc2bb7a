"""Generated pictures, and ways to run commands and kernels. It imports only what the device has."""

import platform
import subprocess
import sys

import numpy as np
from PIL import Image, ImageDraw

from edge.engine import backend

MODULES = {"edge-query": "edge", "edge-export": "export", "edge-sim": "firmware_sim"}


def command(program, *arguments):
    return [sys.executable, "-m", MODULES[program], *map(str, arguments)]


def run(program, *arguments, **options):
    return subprocess.run(command(program, *arguments), capture_output=True, text=True, timeout=600, **options)


def assert_refused(result, *words, status=1):
    """The command failed with one line that holds these words."""
    assert result.returncode == status, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def same_on_every_backend(kernel, *arguments):
    """Call a kernel in plain C and in vector code, demand equal results, and return them.

    Only ARMv6 may lack vector code. There the oracles and tests/edge/engine/test_known_values.py are the comparison.
    """
    assert len(backend.available()) > 1 or platform.machine() == "armv6l", "there is no vector code to compare with"
    before, results = backend.name, {}
    try:
        for name in backend.available():
            backend.use(name)
            results[name] = kernel(*arguments)
    finally:
        backend.use(before)
    for name, result in results.items():
        np.testing.assert_equal(result, results["c"], err_msg=f"{name} differs from plain C")
    return results["c"]


BYTE_KINDS = ("any", "extreme", "close", "flat")


def random_bytes(random, kind, shape):
    """Bytes of any value, of 0 and 255 only, of three values so that ties are common, or of one."""
    values = {"any": range(256), "extreme": (0, 255), "close": (127, 128, 129), "flat": random.choice([0, 77, 255], 1)}
    return random.choice(np.array(values[kind], np.uint8), shape)


def scene(seed, view=0, size=(320, 240)):
    """A picture of shapes in a palette of its own. Other views shift it and change its exposure."""
    random = np.random.default_rng(seed)
    palette = random.integers(0, 256, (5, 3))
    image = Image.new("RGB", (400, 300), tuple(palette[0].tolist()))
    draw = ImageDraw.Draw(image)
    for _ in range(60):
        x, y, width, height = random.integers((-20, -20, 8, 8), (400, 300, 110, 110)).tolist()
        colour = np.clip(palette[random.integers(5)] + random.integers(-30, 30), 0, 255)
        shape = draw.ellipse if random.random() < 0.5 else draw.rectangle
        shape((x, y, x + width, y + height), fill=tuple(colour.tolist()))
    left, top, gain = np.random.default_rng([seed, view]).uniform((0, 0, 0.92), (40, 30, 1.08))
    shifted = image.resize(size, Image.Resampling.BILINEAR, (left, top, left + 360, top + 270))
    return shifted.point(lambda value: min(255, int(value * gain)))


def save_scenes(folder, seeds, views):
    """Write `thing<seed>/<view>.jpg` for each seed and view."""
    for seed in seeds:
        (folder / f"thing{seed}").mkdir(parents=True, exist_ok=True)
        for view in views:
            scene(seed, view).save(folder / f"thing{seed}" / f"{view}.jpg", quality=92)
    return folder


def rig_shot(seed, shot, angle=0):
    """A fixed camera's RGB frame, with a scene as the object on 15% of it, or with none. Shots differ in noise,
    exposure and where the object lies."""
    random = np.random.default_rng([shot, 0 if seed is None else 1 + seed])
    frame = scene(1000)
    if seed is not None:
        thing = scene(seed, size=(124, 93)).convert("RGBA").rotate(angle, Image.Resampling.BILINEAR, expand=True)
        frame.paste(thing, tuple(random.integers((20, 10), (140, 70)).tolist()), thing)
    lit = np.asarray(frame) * random.uniform(0.85, 1.15) + random.normal(0, 3, (240, 320, 3))
    return np.clip(lit, 0, 255).astype(np.uint8)
