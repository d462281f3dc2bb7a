import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.alterations import COPIES, ICON_LETTERS, framed, halved, icon, invoice, with_part
from benchmarks.duplicates import write_photos
from edge.duplicates import forest, groups
from edge.errors import stop
from tests.support import scene


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **{"quality": 90, **options})
    return file.getvalue()


def grouped(*pictures):
    files = [picture if isinstance(picture, bytes) else saved(picture) for picture in pictures]
    return [[copy.position for copy in group] for group in groups.find_copies(files, stop)]


def glyph(letter, colour, size=128):
    image = Image.new("RGBA", (128, 128))
    ImageDraw.Draw(image).text((64, 64), letter, colour, ImageFont.load_default(100), anchor="mm", stroke_width=3)
    return saved(image.resize((size, size)), "PNG")


@pytest.mark.parametrize("kind", COPIES)
def test_each_kind_of_copy_joins_its_original_and_no_other(kind):
    found = grouped(scene(0), scene(1), COPIES[kind](scene(0)), COPIES[kind](scene(2)))
    assert list(map(sorted, found)) == [[0, 2]]


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_copy_may_be_turned_and_bordered_at_once(turn):
    assert grouped(ImageOps.expand(scene(0), (10, 30, 50, 0), "white").transpose(turn), scene(0)) == [[1, 0]]


@pytest.mark.parametrize("kind", ["half size", "bordered", "screenshot", "black and white", "cropped by 5%"])
def test_the_original_comes_before_a_lesser_copy(kind):
    assert grouped(COPIES[kind](scene(0)), scene(0)) == [[1, 0]]


def test_invoices_that_differ_in_one_digit_each_keep_their_own_copy():
    first, second = invoice(1, "138.50"), invoice(1, "188.50")
    assert grouped(first, second, halved(second), halved(first)) == [[0, 3], [1, 2]]


def test_frames_of_a_fixed_camera_with_different_small_parts_are_not_copies():
    assert grouped(*(with_part(scene(0), number) for number in range(4))) == []


def test_a_part_that_moved_or_grew_on_a_plain_ground_is_not_a_copy():
    frames = [Image.new("RGB", (320, 240), "white") for _ in range(3)]
    for frame, side, corner in zip(frames, (80, 80, 100), ((40, 40), (150, 90), (40, 40)), strict=True):
        frame.paste(scene(0).resize((side, side)), corner)
    assert grouped(*frames) == []


def test_a_grey_copy_does_not_join_two_colourings():
    luma, blue, red = scene(0).convert("YCbCr").split()
    recoloured = Image.merge("YCbCr", (luma, red, blue))
    (group,) = grouped(luma, scene(0), recoloured)
    assert len(group) == 2 and group[1] == 0


def test_two_captions_under_one_photo_are_not_copies():
    pictures = [framed(scene(0), (320, 300), "white") for _ in range(2)]
    for picture, caption in zip(pictures, ("Monday", "Tuesday"), strict=True):
        ImageDraw.Draw(picture).text((100, 278), caption, "black", ImageFont.load_default(14))
    assert grouped(*pictures) == []


@pytest.mark.parametrize("colour", ["white", "black"])
def test_drawings_on_transparency_are_told_apart_and_their_copies_found(colour):
    assert grouped(*(glyph(letter, colour) for letter in "AHK4"), glyph("K", colour, 96)) == [[2, 4]]


def test_transparency_follows_a_files_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = Image.open(io.BytesIO(glyph("K", "white"))).transpose(Image.Transpose.ROTATE_90)
    assert list(map(sorted, grouped(glyph("K", "white"), saved(sideways, "PNG", exif=exif)))) == [[0, 1]]


def test_a_white_drawing_is_no_copy_of_a_black_one_or_of_a_blank_page():
    blanks = [Image.new("RGB", (side, side), "white") for side in (128, 200)]
    assert grouped(glyph("A", "white"), glyph("A", "black"), *blanks) == []


def test_files_of_several_pages_are_copies_only_if_their_bytes_are(tmp_path):
    for name, last in (("a", 1), ("b", 2), ("c", 1)):
        scene(0).save(tmp_path / f"{name}.tif", save_all=True, append_images=[scene(last)])
    (group,) = groups.find_copies(sorted(tmp_path.iterdir()), stop)
    assert [copy.position for copy in group] == [0, 2]


def test_a_slow_change_does_not_chain_into_one_group():
    def frame(step):
        pixels = np.asarray(scene(0, size=(160, 120))) // 2
        pixels[50:66, 50:66] += 2 * step
        return saved(Image.fromarray(pixels), "PNG")

    found = grouped(*map(frame, range(16)))
    assert found and all(max(group) - min(group) < 10 for group in found)


def test_pictures_of_one_template_are_each_compared_with_only_a_few(monkeypatch):
    compared = []
    monkeypatch.setattr(groups._Grouping, "_better", lambda *pair: compared.append(pair))
    template = scene(0, size=(64, 48))
    assert grouped(*(with_part(template, number) for number in range(300))) == []
    assert 300 <= len(compared) <= 600


def test_the_forest_finds_a_rows_near_twin_and_lists_no_row_twice():
    random = np.random.default_rng(0)
    rows = np.repeat(random.normal(9000, 100, (1000, 32)), 2, axis=0) + random.normal(0, 10, (2000, 32))
    positions, distances = forest.neighbours(rows.astype(np.int16), np.arange(2000), 4, random)
    assert (positions[np.arange(2000), distances.argmin(1)] == np.arange(2000) ^ 1).mean() > 0.99
    assert all(len(set(row)) == 4 for row in positions.tolist())


def test_a_busy_part_that_differs_does_not_set_the_usual_error(tmp_path):
    for number in 20080, 46860, 26580, 14840:
        write_photos(tmp_path, range(number, number + 1))
    assert not groups.find_copies(sorted(map(str, tmp_path.glob("*[0-9].jpg"))), pytest.fail)


def test_small_icons_that_share_a_tile_are_not_copies_but_an_enlarged_one_is():
    icons = [icon(number) for number in range(len(ICON_LETTERS))]
    assert grouped(*icons, icons[0].resize((64, 64))) == [[len(icons), 0]]
    tiny = [each.resize((16, 11)) for each in icons]
    assert grouped(*tiny, tiny[0]) == [[0, len(icons)]]
