import random

import numpy as np
import pytest

from edge.errors import PictureError
from edge.imaging.images import read_frame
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
