from types import SimpleNamespace

import numpy as np
import pytest

from edge.errors import PictureError, UsageError
from edge.imaging.frame import Crop, Frame


@pytest.mark.parametrize("text", ["", "0,0,1", "a,b,c,d", "0,0,2,1", "0.5,0,0.5,1", "nan,0,1,1"])
def test_an_impossible_crop_is_refused(text):
    with pytest.raises(UsageError):
        Crop.of(text)


def test_a_crop_rounds_half_up_and_keeps_a_pixel():
    assert Crop.of("0.25, 0.1, 0.75, 0.9").box(10, 10) == (3, 1, 8, 9)
    assert Crop(0.99, 0, 1, 0.01).box(10, 10) == (9, 0, 10, 1)


def test_a_yuv420_frame_is_views_that_leave_out_the_padding():
    data = np.zeros(8 * 4 + 2 * 4 * 2, np.uint8)
    frame = Frame.from_yuv420(data, 5, 4, row_bytes=8)
    for plane, value in zip(frame.planes, (10, 20, 30), strict=True):
        plane[:] = value
    assert np.bincount(data)[10::10].tolist() == [20, 6, 6]
    assert frame.cropped(Crop(0.5, 0.5, 1, 1)).thumbnail((1, 1)).ravel().tolist() == [10, 20, 30]


@pytest.mark.parametrize("shape", [(4, 3, None), (4, 4, 2), (-4, -4, None)])
def test_a_buffer_of_another_size_is_no_yuv420_frame(shape):
    with pytest.raises(PictureError):
        Frame.from_yuv420(np.zeros(24, np.uint8), *shape)


def test_nothing_impossible_reaches_the_kernel():
    pixels = np.zeros((2, 2, 3), np.uint8)
    with pytest.raises(PictureError, match="numpy arrays"):
        Frame((SimpleNamespace(ndim=3, shape=pixels.shape, dtype=pixels.dtype, size=12),))
    with pytest.raises(UsageError, match="bgr"):
        Frame((pixels,), "bgr")
    with pytest.raises(UsageError):
        Frame((pixels,)).thumbnail((0, 4))


def test_a_yuv420_buffer_may_be_plain_bytes():
    data = np.random.default_rng(0).integers(0, 256, 16 * 12, np.uint8)
    expected = Frame.from_yuv420(data, 16, 8).thumbnail((4, 4))
    for buffer in (data.tobytes(), bytearray(data), memoryview(data)):
        assert (Frame.from_yuv420(buffer, 16, 8).thumbnail((4, 4)) == expected).all()
