import io
import random

import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from edge.errors import PictureError
from edge.imaging.images import read_frame
from edge.imaging.jpeg import header_of
from tests.edge.footage import jpeg
from tests.support import scene

PICTURE = scene(3, size=(96, 64))
KINDS = {
    "colour": jpeg(PICTURE),
    "grey": jpeg(PICTURE.convert("L")),
    "restarts": jpeg(PICTURE, restart_marker_blocks=1),
    "own tables": jpeg(PICTURE, optimize=True),
}
TRAILERS = {
    "none": b"",
    "text": b"\0\0\x01\x0aImage_UTC_Data1600000000000SEFT",
    "video": random.Random(0).randbytes(9000),
}


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_jpeg_with_all_its_pixels_needs_no_end_marker(kind, trailer):
    whole, unended = read_frame(KINDS[kind], 128), read_frame(KINDS[kind][:-2] + TRAILERS[trailer], 128)
    np.testing.assert_equal(unended.planes, whole.planes)


@pytest.mark.parametrize("data", [*KINDS.values(), jpeg(PICTURE, progressive=True)], ids=[*KINDS, "progressive"])
def test_a_jpeg_that_lacks_more_than_its_last_blocks_is_still_refused(data):
    for length in range(data.index(b"\xff\xda") + 20, len(data) - 200, 7):
        with pytest.raises(PictureError, match="cut short"):
            read_frame(data[:length], 128)


def described(kind, **options):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(70_000)  # in two pieces
    (exif := Image.Exif())[274] = 6
    return jpeg(PICTURE.convert(kind), exif=exif, icc_profile=profile, comment=b"a \xff\xda word", **options)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("kind", ["RGB", "L", "CMYK"])
def test_the_header_is_read_as_pillow_reads_it(kind, progressive):
    data = described(kind, progressive=progressive)
    header, theirs = header_of(data), JpegImageFile(file := io.BytesIO(data))
    assert (header.size, header.scan, header.is_progressive) == (theirs.size, file.tell(), progressive)
    assert (header.metadata["exif"], header.profile, header.comment) == tuple(
        map(theirs.info.get, ("exif", "icc_profile", "comment"))
    )
    assert header.holds_ycbcr == (kind == "RGB")


@pytest.mark.parametrize("between", [b"\xff\xff", b"junk\xff\0", b"\xff\xe5\0\0", b"\xff\xd3"])
def test_what_a_decoder_passes_over_between_segments_changes_nothing(between):
    odd = KINDS["colour"].replace(b"\xff\xc0", between + b"\xff\xc0", 1)
    np.testing.assert_equal(read_frame(odd, 128).planes, read_frame(KINDS["colour"], 128).planes)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"\xff\xc3\0\x11\x08", "lossless or 12-bit"),
        (b"\xff\xc1\0\x11\x0c", "lossless or 12-bit"),
        (b"\xff\xc0\0\x0b\x08\0\1\0\1\1\1\x11\0\xff\xc0\0\x11\x08", "damaged"),  # two sizes
        (b"\xff\xd9\xff\xd8\xff\xc0\0\x11\x08", "damaged"),  # a second picture
    ],
)
def test_a_header_that_a_decoder_might_size_otherwise_is_refused(frame, cause):
    with pytest.raises(PictureError, match=cause):
        read_frame(KINDS["colour"].replace(b"\xff\xc0\0\x11\x08", frame, 1), 128)


def test_a_header_that_is_cut_anywhere_is_called_cut_short():
    for length in range(3, header_of(KINDS["colour"]).scan):
        with pytest.raises(PictureError, match="cut short"):
            read_frame(KINDS["colour"][:length], 128)
