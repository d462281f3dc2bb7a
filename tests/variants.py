"""One RGB picture saved in each way that people save them. It imports only what the device has."""

import importlib.util
import io
import struct
import zlib

import numpy as np
from PIL import Image

Turn = Image.Transpose
STORED_AS = {  # how a camera stores an upright picture under each EXIF orientation
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}
# Red, green and blue in XYZ, adapted to D50.
SRGB = np.array([[0.4361, 0.2225, 0.0139], [0.3851, 0.7169, 0.0971], [0.1431, 0.0606, 0.7141]])
DISPLAY_P3 = np.array([[0.5151, 0.2412, -0.0011], [0.2920, 0.6922, 0.0419], [0.1571, 0.0666, 0.7841]])


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def jpeg(image, **options):
    return saved(image, "JPEG", quality=95, **options)


def oriented(image, kind, orientation, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = image.transpose(STORED_AS[orientation]) if orientation in STORED_AS else image
    return saved(stored, kind, exif=exif.tobytes(), **options)


def profile(primaries):
    """An ICC profile with these primaries and the tone curve of sRGB."""

    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))

    white, curve = fixed(0.9642, 1, 0.8249), fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white}
    for channel, xyz in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(*xyz)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + curve
    table, at = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, body in tags.items():
        table, at = table + struct.pack(">4sII", name, at, len(body)), at + len(body)
    header = struct.pack(">I4xI12s12x4s28x12s48x", at, 0x04000000, b"mntrRGB XYZ ", b"acsp", white)
    return header + table + b"".join(tags.values())


def in_p3(image):
    """The same colours as Display P3 samples."""
    samples = np.asarray(image) / 255
    light = np.where(samples <= 0.04045, samples / 12.92, ((samples + 0.055) / 1.055) ** 2.4)
    light = np.clip(light @ SRGB @ np.linalg.inv(DISPLAY_P3), 0, 1)
    samples = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray(np.rint(samples * 255).astype(np.uint8))


def png(width, height, depth, colour_type, rows=b"", chunks=()):
    """A PNG from its parts, for the kinds that Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    parts = [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(rows, 1)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body)) for name, body in parts
    )


def png16(image, chunks=()):
    samples = (np.asarray(image).astype(np.uint16) * 257).astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for row in samples)
    return png(*image.size, 16, {"L": 0, "RGB": 2}[image.mode], rows, chunks)


def with_hole(image, hidden):
    """RGBA whose white pixels are transparent, over a hidden colour."""
    pixels = np.array(image.convert("RGBA"))
    pixels[(pixels == 255).all(2)] = (*hidden, 0)
    return Image.fromarray(pixels)


def heic(image, **options):
    import pillow_heif

    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=80, enc_params={"preset": "ultrafast"}, **options)
    return file.getvalue()


def _palette(image):
    return image.quantize(255, dither=Image.Dither.NONE)


def _keyed_gif(image):
    indexed = _palette(image)
    indexed.putpalette([*indexed.getpalette()[: 255 * 3], 255, 0, 255])
    indexed.paste(255, mask=Image.fromarray((np.asarray(image) == 255).all(2)))
    return saved(indexed, "GIF", transparency=255)


def _second(image):
    return {"save_all": True, "append_images": [Image.new("RGB", image.size, "purple")]}


VARIANTS = {
    **{f"orientation-{n}.jpg": lambda image, n=n: oriented(image, "JPEG", n, quality=95) for n in range(1, 9)},
    "orientation.png": lambda image: oriented(image, "PNG", 6),
    "orientation.webp": lambda image: oriented(image, "WEBP", 7, quality=95),
    "orientation.tif": lambda image: oriented(image, "TIFF", 8),
    "progressive.jpg": lambda image: jpeg(image, progressive=True),
    "full-chroma.jpg": lambda image: jpeg(image, subsampling=0),
    "cmyk.jpg": lambda image: jpeg(image.convert("CMYK")),
    "stereo.mpo": lambda image: saved(image, "MPO", quality=95, **_second(image)),
    "plain.png": lambda image: saved(image, "PNG"),
    "palette.png": lambda image: saved(_palette(image), "PNG"),
    "16-bit.png": png16,
    "animated.png": lambda image: saved(image, "PNG", **_second(image)),
    "lossy.webp": lambda image: saved(image, "WEBP", quality=95),
    "animated.webp": lambda image: saved(image, "WEBP", quality=95, **_second(image)),
    "lzw.tif": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "cmyk.tif": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "pages.tif": lambda image: saved(image, "TIFF", **_second(image)),
    "plain.bmp": lambda image: saved(image, "BMP"),
    "plain.ppm": lambda image: saved(image, "PPM"),
    "animated.gif": lambda image: saved(_palette(image), "GIF", **_second(image)),
    "p3.jpg": lambda image: jpeg(in_p3(image), icc_profile=profile(DISPLAY_P3)),
    "p3.png": lambda image: saved(in_p3(image), "PNG", icc_profile=profile(DISPLAY_P3)),
    "transparent.png": lambda image: saved(with_hole(image, (255, 0, 255)), "PNG"),
    "transparent.webp": lambda image: saved(with_hole(image, (0, 0, 0)), "WEBP", lossless=True, method=0),
    "transparent.gif": _keyed_gif,
    "large.jpg": lambda image: jpeg(image.resize((image.width * 8, image.height * 8), Image.Resampling.LANCZOS)),
    "misnamed.jpg": lambda image: saved(image, "PNG"),
}
GREY_VARIANTS = {
    "grey.png": lambda grey: saved(grey, "PNG"),
    "grey-16-bit.png": png16,
    "grey-16-bit.tif": lambda grey: saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), "TIFF"),
    "grey-12-in-16.tif": lambda grey: saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 16), "TIFF"),
    "grey-float.tif": lambda grey: saved(Image.fromarray(np.asarray(grey) / np.float32(255)), "TIFF"),
    "grey-alpha.png": lambda grey: saved(with_hole(grey, (0, 0, 0)).convert("LA"), "PNG"),
    "grey-as-colour.jpg": lambda grey: jpeg(grey.convert("RGB")),
}
HAS_HEIF_EXTRA = importlib.util.find_spec("pillow_heif") is not None
if HAS_HEIF_EXTRA:
    VARIANTS |= {
        "plain.heic": heic,
        "p3.heic": lambda image: heic(in_p3(image), icc_profile=profile(DISPLAY_P3)),
        "plain.avif": lambda image: saved(image, "AVIF", quality=90, speed=10),
        "orientation.avif": lambda image: oriented(image, "AVIF", 6, quality=90, speed=10),
    }


def opened(source):
    """A file as a caller's own PIL image."""
    if HAS_HEIF_EXTRA:
        importlib.import_module("pillow_heif").register_heif_opener()
    return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)


def with_white(image):
    """The picture with a white patch, which the transparent variants leave out."""
    image = image.copy()
    image.paste("white", (0, 0, image.width // 3, image.height // 2))
    return image


def flat_jpeg(width, height, progressive=False):
    """A mid-grey 4:2:0 JPEG of any size, made without its pixels. The progressive one has only a header."""

    def segment(marker, body):
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    frame = struct.pack(">BHHB", 8, height, width, 3) + bytes([1, 0x22, 0, 2, 0x11, 0, 3, 0x11, 0])
    only_zero = b"\1" + bytes(16)  # one code of one bit: no change, or the end of the block
    blocks = 0 if progressive else 6 * -(-width // 16) * -(-height // 16)
    return b"".join(
        [
            b"\xff\xd8" + segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC2 if progressive else 0xC0, frame),
            segment(0xC4, b"\0" + only_zero + b"\x10" + only_zero),
            segment(0xDA, bytes([3, 1, 0, 2, 0, 3, 0, 0, 63, 0])) + bytes(blocks // 4 + 1) + b"\xff\xd9",
        ]
    )
