"""Size, outline and colour, through teaching and searching plain parts."""

import base64
import dataclasses
import io
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

import edge
import edge.cli
import export.cli
from edge.errors import ImpossibleData
from edge.imaging.folders import Photo
from edge.teaching.enrolment import enrol

BELT, STEEL = (185, 185, 180), (75, 77, 80)
RED, BLUE, GREEN, PURPLE = (200, 30, 30), (30, 60, 190), (30, 140, 50), (120, 40, 150)


def part(seed, sides=6, radius=30, colour=STEEL):
    """A polygon with a hole, anywhere and turned any way."""
    random = np.random.default_rng(seed)
    image, centre = Image.new("RGB", (640, 480), BELT), random.uniform((200, 150), (440, 330)).tolist()
    if radius:
        ImageDraw.Draw(image).regular_polygon((*centre, 2 * radius), sides, random.uniform(0, 360), colour)
        ImageDraw.Draw(image).regular_polygon((*centre, 0.9 * radius), 60, fill=BELT)
    return (np.asarray(image.reduce(2)) + random.normal(0, 2, (240, 320, 1))).clip(0, 255).astype(np.uint8)


def taught(folder, **views):
    """views: for each label, the options of each `part`."""
    path = str(folder / "parts.msgpack")
    enrol(path, [Photo("belt", part(0, radius=0))], pytest.fail, background=True)
    photos = [Photo(f"{label}/{n}", part(n, **view)) for label in views for n, view in enumerate(views[label])]
    return edge.Gallery(*enrol(path, photos, pytest.fail)[:1], path)


def labels(gallery, **options):
    return {gallery.search(part(seed, **options)).label for seed in range(100, 104)}


@pytest.fixture(scope="module")
def nuts(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("nuts"), m8=[{}] * 4, m6=[{"radius": 23}] * 4)


def test_size_tells_two_nuts_apart_and_refuses_a_third(nuts):
    assert [labels(nuts, radius=radius) for radius in (30, 23, 40)] == [{"m8"}, {"m6"}, {None}]


def test_a_washer_is_no_nut(nuts):
    assert labels(nuts, sides=60, radius=28) == {None}


def test_parts_that_differ_only_in_size_are_not_called_hard_to_tell_apart(tmp_path):
    assert taught(tmp_path, m8=[{}] * 3).add(part(9, radius=20), "m5").warnings == []


def test_a_code_ranks_as_its_picture_does(nuts):
    assert nuts.rank(nuts.encode(part(50))) == nuts.search(part(50)).matches


def test_a_label_allows_the_sizes_that_its_views_span(tmp_path):
    gallery = taught(tmp_path, nut=[{"radius": radius} for radius in (22, 30, 40)])
    assert labels(gallery, radius=35) == labels(gallery, radius=25) == {"nut"}


def test_colour_matters_only_if_one_was_taught(tmp_path):
    gallery = taught(
        tmp_path, nut=[{"colour": c} for c in (RED, BLUE, GREEN)], square=[{"sides": 4, "colour": RED}] * 3
    )
    assert labels(gallery, colour=PURPLE) == {"nut"}
    assert labels(gallery, sides=4, colour=RED) == {"square"}
    assert labels(gallery, sides=4, colour=PURPLE) == labels(gallery, sides=5, colour=BLUE) == {None}


@pytest.mark.parametrize("right", [1, 3])
def test_one_picture_of_another_colour_does_not_make_colour_count_less(tmp_path, right):
    assert labels(taught(tmp_path, nut=[{"colour": RED}] * right + [{"colour": BLUE}]), colour=GREEN) == {None}


def with_outlines(gallery, value):
    data = gallery.tables.data
    outlines = np.full_like(data.columns["outlines"], value)
    return edge.Gallery.of(dataclasses.replace(data, columns={**data.columns, "outlines": outlines}))


def test_entries_that_were_never_measured_are_matched_by_appearance_alone(tmp_path):
    gallery = taught(tmp_path, nut=[{}] * 3)
    assert (labels(gallery, radius=42), labels(with_outlines(gallery, 0), radius=42)) == ({None}, {"nut"})


def test_impossible_outlines_are_refused(nuts):
    with pytest.raises(ImpossibleData):
        with_outlines(nuts, -5)


def test_a_report_and_a_sheet_show_the_querys_box(nuts, tmp_path):
    (tmp_path / "queries/m8").mkdir(parents=True)
    Image.fromarray(part(100)).save(query := tmp_path / "queries/m8/a.png")
    assert export.cli.main(["eval", nuts.path, str(tmp_path / "queries"), "--report", str(tmp_path / "r.html")]) == 0
    assert edge.cli.main(["search", nuts.path, str(query), "--sheet", str(tmp_path / "s.png")]) == 0
    embedded = re.search(r"jpeg;base64,([^\"]*)", (tmp_path / "r.html").read_text())[1]
    for file in io.BytesIO(base64.b64decode(embedded)), tmp_path / "s.png":
        red, green, _ = np.asarray(Image.open(file), int)[:160, :168].T
        assert (green - red > 40).sum() > 300


def test_real_bricks_are_told_apart_from_twenty_photos_each(data, tmp_path):
    path, lego = str(tmp_path / "lego.msgpack"), data / "lego"
    enrol(path, [Photo(file.name, file) for file in sorted((lego / "empty").iterdir())], pytest.fail, background=True)
    files = [file for folder in sorted((lego / "gallery").iterdir()) for file in sorted(folder.iterdir())[:20]]
    enrol(path, [Photo(f"{file.parent.name}/{file.name}", file) for file in files], lambda refused: None)
    gallery = edge.Gallery.open(path)
    answers = [(file.parent.name, gallery.search(file, 1)) for file in lego.glob("queries/*/*")]
    assert np.mean([result.matches[0].label == label for label, result in answers]) >= 0.85
    assert np.mean([result.label not in (None, label) for label, result in answers]) <= 0.07
