from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from edge import EdgeError, Frame, Gallery, PictureError
from tests.support import scene


def test_a_path_an_image_an_array_and_a_frame_give_one_answer(things, tmp_path):
    gallery, image = Gallery.open(things), scene(2, 5)
    image.save(tmp_path / "query.png")
    result = gallery.search(image)
    assert (result.known, result.label) == (True, "thing2")
    for picture in (tmp_path / "query.png", str(tmp_path / "query.png"), np.asarray(image)):
        assert gallery.search(picture) == result
    planes = tuple(np.asarray(plane) for plane in image.convert("YCbCr").split())
    assert gallery.search(Frame(planes)).label == "thing2"


def test_search_is_encode_then_rank(things):
    gallery = Gallery.open(things)
    matches = gallery.rank(gallery.encode(scene(0, 5)), 100)
    assert len(matches) == 9
    assert [match.distance for match in matches] == sorted(match.distance for match in matches)
    assert gallery.search(scene(0, 5), k=4).matches == matches[:4]


def test_a_crop_searches_only_that_part(things):
    pair = Image.new("RGB", (640, 240))
    pair.paste(scene(0, 5))
    pair.paste(scene(1, 5), (320, 0))
    gallery = Gallery.open(things)
    assert gallery.search(pair, crop=(0, 0, 0.5, 1)) == gallery.search(scene(0, 5))
    assert gallery.search(pair, crop=(0.5, 0, 1, 1)) == gallery.search(scene(1, 5))


def test_threads_share_a_gallery(things):
    gallery, queries = Gallery.open(things), [np.asarray(scene(seed % 3, seed)) for seed in range(12)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gallery.search, queries)) == [gallery.search(query) for query in queries]


def test_a_gallery_with_no_entries_knows_nothing(tmp_path):
    result = Gallery.create(tmp_path / "new.msgpack").search(scene(0))
    assert (result.known, result.label, result.matches) == (False, None, [])
    with pytest.raises(EdgeError, match="exists already"):
        Gallery.create(tmp_path / "new.msgpack")


def test_wrong_arguments_are_named(things):
    gallery = Gallery.open(things)
    with pytest.raises(ValueError, match="k must be"):
        gallery.search(scene(0), k=0)
    with pytest.raises(ValueError, match="crop"):
        gallery.search(scene(0), crop=(0.5, 0, 0.5, 1))
    with pytest.raises(PictureError, match="float64"):
        gallery.search(np.zeros((8, 8, 3)))
    with pytest.raises(ValueError, match="code"):
        gallery.rank(np.zeros(3, np.int8))
