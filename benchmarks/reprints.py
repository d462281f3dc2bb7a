"""The keypoints method on printings of a card that share their art, and differ in a line of print and a badge."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.bench import Bench, spread
from benchmarks.covers import VGA, pixels, taught
from benchmarks.findings import Findings
from edge import Gallery
from edge.imaging.kept import kept_picture
from export.evaluation.tables import table

CARD = 300, 420
SHOTS = 2
CASES = {
    "2 printings, taught from scans": (2, False, 0.8),
    "4 printings": (4, False, 0.8),
    "2 printings, half the frame's height": (2, False, 0.5),
    "2 printings, taught from photos": (2, True, 0.8),
}
"""How many printings are taught, whether from photos, and the share of the frame's height that a card takes."""


def printing(art: Image.Image, random: np.random.Generator) -> Image.Image:
    card, letters = art.resize(CARD), "".join(random.choice(list("ABCDEFGHKLMNPRSTUVWXYZ"), 3))
    draw, words = (
        ImageDraw.Draw(card),
        "{} {}/{} {}".format(letters, *random.integers((100, 100, 1990), (999, 999, 2030))),
    )
    draw.rectangle((0, 385, *CARD), (20, 20, 20))
    draw.text((10, 392), words, "white", ImageFont.load_default(18))
    draw.regular_polygon((270, 402, 15), int(random.integers(3, 8)), int(random.integers(360)), "gold")
    return card


def photo(card: Image.Image, ground: Image.Image, share: float, random: np.random.Generator) -> Image.Image:
    """A share of 1 gives a photo that is cropped to the card."""
    height = round(VGA[1] * share)
    small = card.convert("RGBA").resize((height * CARD[0] // CARD[1], height), Image.Resampling.LANCZOS)
    turned = small.rotate(random.uniform(-1, 1) * (2 if share == 1 else 15), Image.Resampling.BICUBIC, True)
    frame = ground.resize(turned.size if share == 1 else VGA)
    frame.paste(turned, ((frame.width - turned.width) // 2, (frame.height - turned.height) // 2), turned)
    lit = np.asarray(frame.filter(ImageFilter.GaussianBlur(random.uniform(0.5, 1.2)))) * random.uniform(0.7, 1.1)
    return Image.fromarray((lit + random.normal(0, 3, lit.shape)).clip(0, 255).astype(np.uint8))


def trials(
    bench: Bench, count: int, from_photos: bool, share: float
) -> tuple[Gallery, list[tuple[str | None, Image.Image]]]:
    """A gallery, and photos with their labels. Those of one more printing, which is not taught, have None.

    The art is every second cover of fifty. The constants were chosen on the others.
    """
    random, stored, shots = np.random.default_rng(1), [], []
    arts = spread(bench.photos("gallery", ["covers"]), 4 if bench.quick else 50)[1::2]
    for number, (art, table_) in enumerate(zip(arts, spread(bench.photos("queries", ["wang"]), 25), strict=False)):
        ground = Image.fromarray(pixels(table_))
        for edition in range(count + 1):
            card, label = printing(Image.fromarray(pixels(art)), random), f"{number}-{edition}" if edition else None
            if label:
                stored.append((f"{label}/0.jpg", photo(card, ground, 1, random) if from_photos else card))
            shots += [(label, photo(card, ground, share, random)) for _ in range(SHOTS)]
    return Gallery.of(taught(stored).with_pictures({name: kept_picture(card, None) for name, card in stored})), shots


def _rows(bench: Bench) -> Iterator[list[str]]:
    for title, case in CASES.items():
        gallery, shots = trials(bench, *case)
        answers = [(label, gallery.search(picture).label) for label, picture in shots]
        right = [found == label for label, found in answers if label]
        wrong = [found not in (label, None) for label, found in answers if label]
        passed = [found is not None for label, found in answers if not label]
        yield [title, *(f"{np.mean(share):.0%}" for share in (right, wrong, passed))]


def run(bench: Bench) -> Findings:
    return Findings([table(["", "right", "wrong", "an untaught printing named"], _rows(bench))])
