import numpy as np
from PIL import Image, ImageColor

from edge.imaging.drawing import KNOWN, UNKNOWN, annotated
from edge.results import Match, Thing

GREY = Image.new("RGB", (400, 300), (90, 90, 90))


def thing(label, **more):
    return Thing((0.25, 0.4, 0.75, 0.8), (0.5, 0.6), 0.2, 0, bool(label), label, 0.9, [Match("a", label, 0)], **more)


def has(image, colour, x, y):
    return (np.asarray(image)[y - 2 : y + 3, x - 2 : x + 3] == ImageColor.getrgb(colour)).all(2).any()


def test_a_box_is_drawn_where_it_lies_in_the_colour_of_its_verdict():
    for label, colour in ("名前\n" * 99, KNOWN), (None, UNKNOWN):
        image = annotated(GREY, [thing(label, track=3)])
        assert has(image, colour, 100, 200) and has(image, colour, 200, 239) and has(image, "#5a5a5a", 200, 180)
    assert GREY.getcolors() == [(120_000, (90, 90, 90))]


def test_corners_are_drawn_in_place_of_the_box():
    image = annotated(GREY, [thing("a", corners=[(0.5, 0.4), (0.75, 0.6), (0.5, 0.8), (0.25, 0.6)])])
    assert has(image, KNOWN, 250, 210) and not has(image, KNOWN, 299, 239)


def test_the_line_is_drawn_between_its_ends_only():
    column = np.asarray(annotated(GREY, line=(0.5, 0, 0.5, 0.5)))[:, 200]
    assert (column[:150] != 90).all() and (column[152:] == 90).all()
