"""Cards to teach from one picture each, and a photo of some of them lying among other things."""

from pathlib import Path

from PIL import Image, ImageOps

from export.demo.photos import sample

CARDS = ("astronaut", "coffee", "chelsea")

# Each picture's left, top and angle, from the bottom of the pile up.
_PILE = {
    "rocket": (-50, 250, -12),
    "page": (380, -30, 14),
    "coins": (420, 300, 30),
    "hubble_deep_field": (130, -90, -20),
    "coffee": (300, 150, -24),
    "astronaut": (50, 70, 17),
}


def _card(name: str, side: int) -> Image.Image:
    return ImageOps.expand(ImageOps.contain(sample(name), (side, side)), side // 40, "white")


def write_clutter(folder: Path) -> tuple[Path, Path]:
    """A folder with a picture of each card, and the photo."""
    cards, photo = folder / "cards", folder / "table.jpg"
    for name in CARDS:
        (cards / name).mkdir(parents=True, exist_ok=True)
        _card(name, 400).save(cards / name / "front.jpg", quality=90)
    table = ImageOps.colorize(sample("gravel").convert("L"), "#4a3220", "#d8b98c").resize((640, 480))
    for name, (left, top, angle) in _PILE.items():
        card = _card(name, 190 if name == "astronaut" else 250).convert("RGBA")
        card = card.rotate(angle, Image.Resampling.BICUBIC, expand=True)
        table.paste(card, (left, top), card)
    table.save(photo, quality=90)
    return cards, photo
