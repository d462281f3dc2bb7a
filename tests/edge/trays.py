"""Drawn trays of things that touch, with their marks."""

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"pill": (235, 232, 220), "washer": (150, 160, 185)}


def tray(seed, count=14, size=(320, 240), radii=(11, 11), ground=(70, 90, 60)):
    """An image and its marks. About half of the things lie against another."""
    random, (width, height) = np.random.default_rng(seed), size
    image, placed, marks = Image.new("RGB", (2 * width, 2 * height), ground), np.zeros((0, 3)), []
    draw = ImageDraw.Draw(image)
    while len(marks) < count:
        radius, angle = np.exp(random.uniform(*np.log(radii))), random.uniform(0, 2 * np.pi)
        x, y = random.uniform(0, 1, 2) * size
        if len(marks) % 2:
            x, y = placed[-1, :2] + (placed[-1, 2] + radius + 0.1) * np.array([np.cos(angle), np.sin(angle)])
        is_inside = radius < x < width - radius and radius < y < height - radius
        if not is_inside or (np.hypot(*(placed[:, :2] - (x, y)).T) < placed[:, 2] + radius).any():
            placed = np.roll(placed, 1, 0)
            continue
        label, light = random.choice(list(COLOURS)).item(), random.uniform(0.85, 1.05)
        rings = [(1, 0.6), (0.9, 0.9), (0.7, 1)]
        fills = [(share, tuple(int(value * light * shade) for value in COLOURS[label])) for share, shade in rings]
        for share, fill in fills + [(0.4, ground)] * (label == "washer"):
            draw.ellipse([2 * (at + way * share * radius) for way in (-1, 1) for at in (x, y)], fill)
        placed = np.vstack([placed, (x, y, radius)])
        marks.append((label, x / width, y / height, 2 * radius / width, 2 * radius / height))
    pixels = np.asarray(image.reduce(2)) + random.normal(0, 3, (height, width, 1))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), marks


def yolo_text(marks):
    lines = (f"{list(COLOURS).index(label)} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for label, x, y, w, h in marks)
    return "".join(lines)


def marked_folder(folder, seeds=(0, 1, 2), **options):
    """Pictures with their text files beside them."""
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(COLOURS) + "\n")
    for seed in seeds:
        image, marks = tray(seed, **options)
        image.save(folder / f"{seed}.jpg", quality=92)
        (folder / f"{seed}.txt").write_text(yolo_text(marks))
    return folder


def named_right(things, marks):
    """How many marks have a thing of their label within half their radius."""
    return sum(
        any(t.label == label and np.hypot((t.centre[0] - x) / w, (t.centre[1] - y) / h) < 0.25 for t in things)
        for label, x, y, w, h in marks
    )
