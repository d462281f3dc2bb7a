"""Whatever a program has in its hands is a picture, or is refused with the cause."""

import io
import os

import numpy as np
import pytest
from PIL import Image

import edge
from edge import Frame, Gallery, PictureError
from edge.imaging.images import read_frame
from tests.edge.footage import jpeg, pipe_holding
from tests.support import scene

IMAGE = scene(1)
RGB, DATA = np.asarray(IMAGE), jpeg(IMAGE)


def thumbnail(picture):
    return read_frame(picture, 128).thumbnail((64, 48))


def with_alpha(alpha):
    return np.dstack([RGB, np.broadcast_to(alpha, RGB.shape[:2]).astype(np.uint8)])


@pytest.mark.parametrize("wrap", [bytearray, memoryview, io.BytesIO])
def test_buffers_and_open_files_are_their_bytes_each_time(things, wrap):
    gallery, picture = Gallery.open(things), wrap(DATA)
    assert gallery.search(picture) == gallery.search(picture) == gallery.search(DATA)


def test_a_stream_that_can_be_read_only_once_is_taught(things):
    gallery, data = Gallery.open(things), jpeg(scene(50))
    with pipe_holding(data) as (reader, writer):
        writer.close()
        added = gallery.add(reader, "new", "a.jpg")
    assert gallery.search(data).matches[0].name == "new/a.jpg"
    assert "new/a.jpg" in repr(added) and len(repr(added)) < 500


@pytest.mark.parametrize("shape", [(240, 320), (240, 320, 1)])
def test_a_grey_array_is_the_grey_image(shape):
    grey = IMAGE.convert("L")
    np.testing.assert_equal(thumbnail(np.asarray(grey).reshape(shape)), thumbnail(grey))


def test_a_fourth_channel_is_transparency_unless_it_is_padding():
    clear = with_alpha(np.arange(320) % 256)
    np.testing.assert_equal(thumbnail(clear), thumbnail(Image.fromarray(clear)))
    for padding in 0, 255:
        np.testing.assert_equal(thumbnail(with_alpha(padding)), thumbnail(RGB))


def test_opencvs_arrays_are_read_in_its_order_without_a_copy():
    bgr, clear = RGB[:, :, ::-1].copy(), with_alpha(np.arange(320) % 256)
    assert np.shares_memory(Frame.from_bgr(bgr).planes[0], bgr)
    for theirs, ours in (bgr, RGB), (clear[:, :, [2, 1, 0, 3]], clear), (RGB[:, :, 1], RGB[:, :, 1]):
        np.testing.assert_equal(thumbnail(Frame.from_bgr(theirs)), thumbnail(ours))


@pytest.mark.parametrize(
    "picture, cause",
    [(None, "is None.*OpenCV"), (7, "not int"), ([[0]], "not list"), (io.StringIO(), "'rb'"), (RGB / 255, "float64")],
)
def test_what_is_no_picture_is_refused_by_every_call(things, picture, cause):
    gallery = Gallery.open(things)
    for call in gallery.search, gallery.encode, gallery.add:
        with pytest.raises(PictureError, match=cause):
            call(picture)
    with pytest.raises(PictureError, match="OpenCV"):
        Frame.from_bgr(None)


def test_an_open_file_is_named_when_it_fails():
    with open(os.devnull, "rb") as file, pytest.raises(PictureError, match=f"{os.devnull} is empty"):
        read_frame(file, 128)


def test_the_package_lists_its_public_names():
    assert {"Gallery", "Frame", "watch"} <= set(dir(edge))
