"""Everyday ways to copy a picture, and pictures that look alike but are not copies."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from edge.arrays import Bytes

ICON_LETTERS = "ABCDEFGHJKLMPQRSTUVXYZ"
"""None is another turned or mirrored."""


def as_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def recompressed(image: Image.Image, quality: int) -> Image.Image:
    return Image.open(io.BytesIO(as_jpeg(image, quality)))


def framed(image: Image.Image, size: tuple[int, int], colour: str) -> Image.Image:
    frame = Image.new("RGB", size, colour)
    frame.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    return frame


def screenshot(image: Image.Image) -> Image.Image:
    """As a phone shows it: fitted to the screen's width, between a status bar and a row of buttons."""
    screen = framed(ImageOps.contain(image, (540, 1170)), (540, 1170), "black")
    draw = ImageDraw.Draw(screen)
    draw.text((24, 12), "09:41", "white", ImageFont.load_default(22))
    for left in range(60, 540, 130):
        draw.ellipse((left, 1100, left + 36, 1136), outline="white", width=3)
    return screen


def cropped(image: Image.Image, share: float) -> Image.Image:
    """Without this share of its width and of its height, taken evenly from both sides."""
    across, down = round(image.width * share / 2), round(image.height * share / 2)
    return image.crop((across, down, image.width - across, image.height - down))


def halved(image: Image.Image) -> Image.Image:
    return image.resize((image.width // 2, image.height // 2))


def enhanced(image: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Color(ImageEnhance.Contrast(image).enhance(factor)).enhance(factor)


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "half size": halved,
    "JPEG quality 30": lambda image: recompressed(image, 30),
    "half size, quality 50": lambda image: recompressed(halved(image), 50),
    "stretched to a square": lambda image: image.resize((224, 224)),
    "bordered": lambda image: ImageOps.expand(image, max(image.size) // 20, "white"),
    "letterboxed": lambda image: framed(image, (max(image.size) + 2, max(image.size) + 40), "black"),
    "screenshot": screenshot,
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "mirrored": ImageOps.mirror,
    "black and white": ImageOps.grayscale,
    "15% brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
    "25% more contrast and colour": lambda image: enhanced(image, 1.25),
    "cropped by 5%": lambda image: cropped(image, 0.05),
}


def invoice(number: int, total: str) -> Image.Image:
    """A page at 100 dots an inch, whose rows follow from its number."""
    random, font = np.random.default_rng(number), ImageFont.load_default(16)
    page = Image.new("RGB", (827, 1169), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((60, 60, 767, 150), (30, 70, 140))
    draw.text((80, 85), f"INVOICE {number}", "white", ImageFont.load_default(36))
    for top in range(220, 700, 40):
        draw.text((70, top), "".join(random.choice(list("etaoin shrdlu"), random.integers(15, 60))), "black", font)
        draw.text((690, top), f"{random.uniform(1, 999):.2f}", "black", font)
    draw.text((640, 1000), f"Total {total}", "black", font)
    return page


def with_part(scene: Image.Image, number: int) -> Image.Image:
    """A fixed camera's frame: the scene, the sensor's noise, and a part 8 pixels wide that follows from number."""
    random, pixels = np.random.default_rng(number), np.asarray(scene, np.float32).copy()
    top, left = (random.integers(8, extent - 16) for extent in pixels.shape[:2])
    part = pixels[top : top + 8, left : left + 8]
    part += 60 if part.mean() < 128 else -60
    return Image.fromarray((pixels + random.normal(0, 2, (*pixels.shape[:2], 1))).clip(0, 255).astype(np.uint8))


def icon(number: int) -> Image.Image:
    """A letter on a blue tile, 32 pixels wide."""
    tile = Image.new("RGB", (96, 96), "white")
    draw = ImageDraw.Draw(tile)
    draw.rounded_rectangle((4, 4, 91, 91), 16, (40, 90, 180))
    draw.text((48, 48), ICON_LETTERS[number], "white", ImageFont.load_default(48), "mm")
    return tile.reduce(3)


def trading_card(art: Bytes, number: int) -> Bytes:
    """Its own art and rules, in the frame and the lettering of its deck."""
    card, random = Image.new("RGB", (500, 700), (200, 170, 90)), np.random.default_rng(number)
    card.paste(ImageOps.fit(Image.fromarray(art), (400, 300)), (50, 96))
    draw, words = ImageDraw.Draw(card), ["draw", "a", "card", "when", "target", "player", "gains", "life", "turn"]
    for box in (40, 36, 460, 80), (40, 408, 460, 444), (50, 454, 450, 630), (380, 620, 465, 668):
        draw.rounded_rectangle(box, 10, (235, 225, 200), "black", 3)
    rules = "\n".join(" ".join(random.choice(words, 6)) for _ in range(6))
    texts = {(52, 44): f"Beast {number}", (52, 412): "Creature of the forest", (58, 462): rules, (44, 640): "THE GAME"}
    for place, text in texts.items():
        draw.text(place, text, "black", ImageFont.load_default(24))
    return np.asarray(card)
