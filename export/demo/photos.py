"""Views of real photographs that scikit-image ships."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from edge.errors import require

STORED = ("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field", "retina", "brick", "coins")
UNTAUGHT = "immunohistochemistry"
VIEWS = 6


def sample(name: str) -> Image.Image:
    return Image.fromarray(getattr(require("skimage.data", "demo", "edge-export demo"), name)()).convert("RGB")


def _view(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """The photo as another shot would have it: nearer, shifted, and a little lighter or darker."""
    share = random.uniform(0.7, 0.95)
    left, top = random.uniform(0, 1 - share, 2) * photo.size
    box = (left, top, left + share * photo.width, top + share * photo.height)
    view = photo.resize((320, 320 * photo.height // photo.width), Image.Resampling.LANCZOS, box)
    return ImageEnhance.Brightness(view).enhance(random.uniform(0.92, 1.08))


def write_samples(folder: Path) -> tuple[Path, list[Path]]:
    """A folder of labelled views, and queries: one more view of each photo, and one of a photo that is not stored."""
    random = np.random.default_rng(0)
    photos, queries = folder / "photos", []
    (folder / "queries").mkdir(parents=True, exist_ok=True)
    for name in (*STORED, UNTAUGHT):
        photo = sample(name)
        queries.append(folder / "queries" / f"{name}.jpg")
        _view(photo, random).save(queries[-1], quality=90)
        if name != UNTAUGHT:
            (photos / name).mkdir(parents=True, exist_ok=True)
            for number in range(1, VIEWS + 1):
                _view(photo, random).save(photos / name / f"{number}.jpg", quality=90)
    return photos, queries
