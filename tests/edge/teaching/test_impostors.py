import numpy as np
import pytest
from PIL import Image, ImageDraw

from edge import Gallery
from edge.store.builtin import cohort_size
from tests.support import run, scene

GREY, GREEN = (128, 128, 128), (40, 90, 60)
RED, WHITE, STEEL, BLACK = (200, 30, 30), (230, 230, 230), (80, 82, 86), (20, 20, 20)


def shot(belt, colour, radius, seed):
    """A white part is a triangle, and any other a hexagon."""
    random, image = np.random.default_rng(seed), Image.new("RGB", (320, 240), belt)
    if colour:
        circle = *random.uniform((140, 105), (180, 135)).tolist(), radius
        ImageDraw.Draw(image).regular_polygon(circle, 3 if colour == WHITE else 6, random.uniform(0, 360), colour)
    return (np.asarray(image) + random.normal(0, 1, (240, 320, 1))).round().astype(np.uint8)


def taught(folder, belt, radius, built=False, **colours):
    path = folder / "g.msgpack"
    for label, colour in colours.items():
        (folder / "photos" / label).mkdir(parents=True)
        for seed in range(3):
            Image.fromarray(shot(belt, colour, radius, seed)).save(folder / "photos" / label / f"{seed}.png")
    if built:
        assert run("edge-export", "build", folder / "photos", "-o", path).returncode == 0
        return Gallery.open(path)
    gallery = Gallery.create(path)
    for photo in sorted(folder.glob("photos/*/*")):
        gallery.add(photo, photo.parent.name)
    return gallery


def answers(gallery, belt, radius, *colours):
    return [gallery.search(shot(belt, colour, radius, 9)).label for colour in colours]


@pytest.mark.parametrize("built", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("parts", [{"red": RED}, {"red": RED, "white": WHITE}], ids=["one", "two"])
def test_a_bare_belt_is_not_the_small_part_that_was_taught_on_it(tmp_path, parts, built):
    gallery = taught(tmp_path, GREEN, 12, built, **parts)
    assert answers(gallery, GREEN, 12, None, *parts.values()) == [None, *parts]


def test_a_colourless_part_on_a_grey_belt_is_not_the_red_one_of_its_shape(tmp_path):
    gallery = taught(tmp_path, GREY, 35, red=RED, white=WHITE)
    assert answers(gallery, GREY, 35, STEEL, BLACK, RED, WHITE) == [None, None, "red", "white"]


@pytest.mark.parametrize("built", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("belt", "radius", "colour"), [(GREEN, 12, None), (GREY, 35, STEEL)], ids=["bare", "steel"])
def test_an_impostor_is_named_once_it_is_taught(tmp_path, belt, radius, colour, built):
    gallery = taught(tmp_path, belt, radius, built, red=RED, white=WHITE)
    for seed in range(3):
        gallery.add(shot(belt, colour, radius, seed), "new")
    assert answers(gallery, belt, radius, colour, RED) == ["new", "red"]


def test_pictures_with_no_plain_ground_give_no_impostors(tmp_path):
    gallery = Gallery.create(tmp_path / "g.msgpack")
    gallery.add(scene(0), "scene")
    assert len(gallery.tables.cohort) == cohort_size("whole")
