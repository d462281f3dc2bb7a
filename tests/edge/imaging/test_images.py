import functools
import io
import os
import struct
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.errors import PictureError, UsageError
from edge.imaging.frame import Crop
from edge.imaging.images import read_frame, to_image
from tests import variants
from tests.support import assert_refused, scene
from tests.variants import GREY_VARIANTS, VARIANTS, flat_jpeg, jpeg, opened, oriented, png, saved

pytestmark = pytest.mark.filterwarnings("error")
PICTURE = variants.with_white(scene(3, size=(160, 120)))
NOISE = 1.4  # the mean error in levels that lossy coding and palettes leave


@functools.cache
def file_of(name):
    return VARIANTS[name](PICTURE) if name in VARIANTS else GREY_VARIANTS[name](PICTURE.convert("L"))


def small(picture):
    return read_frame(picture, 128).thumbnail((32, 24)).astype(int)


def error(picture, twin):
    return np.abs(small(picture) - small(twin)).mean()


def in_python(code, *arguments):
    command = [
        sys.executable,
        "-c",
        f"import sys\nfrom edge.imaging.images import read_frame\n{code}",
        *map(str, arguments),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", [*VARIANTS, *GREY_VARIANTS])
def test_every_way_of_saving_gives_the_same_picture(name, tmp_path):
    twin = PICTURE if name in VARIANTS else PICTURE.convert("L")
    path = tmp_path / name
    path.write_bytes(file_of(name))
    assert error(path, twin) < NOISE
    np.testing.assert_array_equal(small(file_of(name)), small(str(path)))
    with opened(path) as image:
        np.testing.assert_array_equal(small(image), small(path))
        image.load()
        assert error(image, twin) < NOISE
        assert error(image.copy(), twin) < NOISE


def test_wide_gamut_samples_would_be_wrong_without_their_profile():
    assert error(variants.in_p3(PICTURE), PICTURE) > 2 * NOISE


@pytest.mark.parametrize(
    "profile", [variants.profile(variants.SRGB), b"no profile", variants.profile(variants.SRGB)[:150]]
)
def test_an_srgb_or_damaged_profile_changes_nothing(profile):
    np.testing.assert_array_equal(small(jpeg(PICTURE, icc_profile=profile)), small(jpeg(PICTURE)))


def test_a_profile_may_span_several_jpeg_segments():
    long = variants.profile(variants.DISPLAY_P3) + bytes(100_000)
    assert error(jpeg(variants.in_p3(PICTURE), icc_profile=long), PICTURE) < NOISE


@pytest.mark.parametrize("mode", ["RGBA", "RGBa", "RGBX", "YCbCr", "HSV", "CMYK"])
def test_colour_images_of_every_mode_are_read(mode):
    assert error((PICTURE.convert("RGBA") if mode == "RGBa" else PICTURE).convert(mode), PICTURE) < NOISE


@pytest.mark.parametrize("mode", ["LA", "I", "F", "P", "PA"])
def test_grey_images_of_every_mode_are_read(mode):
    assert error(PICTURE.convert("L").convert(mode), PICTURE.convert("L")) == 0


def test_an_rgb_image_is_its_array():
    assert error(PICTURE, np.asarray(PICTURE)) == 0


def test_what_transparency_hides_does_not_matter():
    assert error(variants.with_hole(PICTURE, (0, 0, 0)), variants.with_hole(PICTURE, (9, 200, 30))) == 0
    assert small(Image.new("RGBA", (4, 4), (0, 0, 0, 128)))[:, 0, 0].tolist() == [127, 128, 128]
    for mode, key in [("L", (90,)), ("RGB", (90, 10, 200))]:
        chunk = b"tRNS", struct.pack(f">{len(key)}H", *(sample * 257 for sample in key))
        assert small(variants.png16(Image.new(mode, (4, 4), key), [chunk]))[0].min() == 255


def test_imagemagicks_png_orientation_is_followed():
    exif = opened(oriented(PICTURE, "PNG", 6)).info["exif"]
    stored = PICTURE.transpose(variants.STORED_AS[6])
    text = b"tEXt", f"Raw profile type exif\0\nexif\n{len(exif)}\n{exif.hex()}\n".encode()
    assert error(variants.png16(stored, [text]), PICTURE) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM\0*\0\0\0\x08\0\x09abc", b"Exif\0\0"])
def test_damaged_exif_is_passed_over_without_a_warning(kind, exif):
    assert error(saved(PICTURE, kind, exif=exif), saved(PICTURE, kind)) == 0


def test_pillows_warnings_stay_hidden_on_every_thread_and_the_filters_return():
    no_frames = png(1, 1, 8, 0, b"\0\x50", [(b"acTL", bytes(8))])
    with pytest.warns(UserWarning, match="APNG"):
        opened(no_frames)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert {int(found[0, 0, 0]) for found in pool.map(small, [no_frames] * 200)} == {0x50}
    assert warnings.filters == before


@pytest.mark.parametrize("name", ["orientation-6.jpg", "large.jpg", "transparent.png", "p3.png", "animated.gif"])
def test_the_callers_image_is_left_as_it_was(name):
    image, untouched = opened(file_of(name)), opened(file_of(name))
    read_frame(image, 16)
    assert image.tobytes() == untouched.tobytes()
    assert (image.size, image.mode, image.info) == (untouched.size, untouched.mode, untouched.info)


def test_the_frame_that_the_caller_chose_is_read():
    image = opened(file_of("stereo.mpo"))
    image.seek(1)
    assert error(image, Image.new("RGB", (1, 1), "purple")) < 1


@pytest.mark.parametrize(
    ("size", "crop", "decoded"),
    [
        ((640, 383), None, (640, 383)),
        ((640, 480), None, (320, 240)),
        ((4001, 3000), None, (501, 375)),
        ((4000, 3000), Crop(0, 0, 0.1, 1), (2000, 1500)),
        ((6000, 4000), Crop(0, 0, 0.01, 0.01), (3000, 2000)),
        ((60_000, 200), None, (60_000, 200)),
        ((1, 1), None, (1, 1)),
    ],
)
def test_a_jpeg_is_reduced_while_its_crop_keeps_enough_pixels(size, crop, decoded):
    frame = read_frame(flat_jpeg(*size), 128, crop)
    assert (frame.size, frame.space) == (decoded, "ycbcr")
    assert (frame.thumbnail((8, 8)) == 128).all()


@pytest.mark.parametrize("name", ["orientation-1.jpg", "progressive.jpg", "full-chroma.jpg", "large.jpg"])
@pytest.mark.parametrize(("side", "reduction"), [(999, 1), (1, 8)])
def test_a_jpegs_samples_are_those_of_pillows_plug_in(name, side, reduction):
    image = opened(file_of(name))
    image.draft("YCbCr", (image.width // reduction, image.height // reduction))
    np.testing.assert_array_equal(read_frame(file_of(name), side).planes[0], np.asarray(image))


def test_the_crop_is_of_the_upright_picture():
    tall = oriented(Image.new("L", (400, 1600)), "JPEG", 6)
    assert read_frame(tall, 32, Crop(0, 0, 1, 0.25)).size == (50, 200)


def test_a_large_image_is_converted_in_bands_without_seams():
    large = PICTURE.resize((2401, 1803))
    frame = read_frame(variants.with_hole(large, (0, 0, 0)), 128)
    np.testing.assert_array_equal(frame.planes[0], np.asarray(large.reduce(8)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_200_megapixels_are_read_in_a_fifth_of_a_zeros_memory(tmp_path):
    (tmp_path / "phone.jpg").write_bytes(flat_jpeg(16_320, 12_240))
    code = "print(*read_frame(sys.argv[1], 128).size, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    result = in_python(code, tmp_path / "phone.jpg")
    width, height, kibibytes = map(int, result.stdout.split())
    assert (width, height, result.stderr) == (2040, 1530, "")
    assert kibibytes < 512 * 1024 / 5


@pytest.mark.parametrize(
    "bomb", [flat_jpeg(16_320, 12_240, progressive=True), png(10_000, 10_000, 8, 2), png(1, 2**31 - 1, 1, 0)], ids=len
)
def test_what_would_take_too_much_memory_is_refused_from_its_header(bomb):
    with pytest.raises(PictureError, match=r"would take [\d,]+ MB .* limit is 300 MB"):
        read_frame(bomb, 128)


def test_the_memory_limit_can_be_set_and_holds_for_an_unloaded_image(monkeypatch):
    data = saved(Image.new("RGB", (600, 600)), "PNG")
    monkeypatch.setenv("EDGE_DECODE_MB", "2")
    for picture in [data, opened(data)]:
        with pytest.raises(PictureError, match="limit is 2 MB"):
            read_frame(picture, 128)
    monkeypatch.setenv("EDGE_DECODE_MB", "lots")
    with pytest.raises(UsageError, match="EDGE_DECODE_MB"):
        read_frame(data, 128)


@pytest.mark.parametrize("name", [name for name in VARIANTS if name.startswith(("plain", "pro", "cmyk", "lo", "lzw"))])
def test_a_file_cut_short_is_refused_by_name(name, tmp_path, capfd):
    data, path = file_of(name), tmp_path / name
    for length in [0, 3, 20, 200, len(data) // 2, len(data) * 9 // 10]:
        path.write_bytes(data[:length])
        with pytest.raises(PictureError, match=f"^{path} [^\n]+$"):
            read_frame(path, 128)
    assert capfd.readouterr().err == ""


def test_a_damaged_tiff_gets_one_line_and_no_word_from_its_decoder(tmp_path):
    data, samples = file_of("lzw.tif"), struct.pack("<HHI", 277, 3, 1)
    (tmp_path / "pixels.tif").write_bytes(data[:100] + b"\xff" * 50 + data[150:])
    (tmp_path / "header.tif").write_bytes(data.replace(samples + b"\3", samples + b"\x63"))
    for path in tmp_path.iterdir():
        result = in_python("try: read_frame(sys.argv[1], 128)\nexcept Exception as error: sys.exit(error)", path)
        assert_refused(result, f"{path} cannot be decoded")


def test_each_cause_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    files = {
        "empty.jpg": b"",
        "page.jpg": b"<html>",
        "cut.jpg": jpeg(PICTURE)[:2000],
        "new.jxl": b"\xff\x0a" + bytes(99),
        "cut.png": file_of("plain.png")[:999],
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    causes = {
        "new.jxl": "is JPEG XL",
        "pipe.jpg": "pipe",
        "empty.jpg": "is empty",
        "page.jpg": "not a picture",
        "gone.jpg": "No such file",
    }
    for name, cause in (causes | {"cut.jpg": "cut short", "cut.png": "cut short", "": "Is a directory"}).items():
        with pytest.raises(PictureError, match=cause):
            read_frame(tmp_path / name, 128)


@pytest.mark.parametrize(
    "picture",
    [Image.new("RGB", (0, 5)), np.zeros((4, 4, 2), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8)],
)
def test_images_and_arrays_that_are_no_picture_are_refused(picture):
    with pytest.raises(PictureError):
        read_frame(picture, 128)


@pytest.mark.parametrize(("brands", "kind"), [(b"heic\0\0\0\0mif1", "HEIC"), (b"mif1\0\0\0\0avif", "AVIF")])
def test_without_the_extra_heic_and_avif_name_the_install_line(brands, kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setitem(sys.modules, "PIL._avif", None)
    with pytest.raises(PictureError, match=rf'is {kind}.*pip install ".\[heif\]"'):
        read_frame(b"\0\0\0\x14ftyp" + brands, 128)


@pytest.mark.parametrize(
    "name", ["orientation-6.jpg", "progressive.jpg", "p3.jpg", "plain.png", "animated.gif", "pages.tif"]
)
@given(changes=st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_header_gives_a_frame_or_a_refusal(name, changes):
    data = bytearray(file_of(name))
    for at, value in changes:
        data[at] = value
    try:
        assert small(bytes(data)).shape == (3, 24, 32)
    except PictureError as refusal:
        assert str(refusal).startswith("The picture ")


def test_to_image_keeps_proportions_and_colours():
    image = to_image(read_frame(PICTURE, 128), 80)
    assert image.size == (80, 60)
    assert error(image, PICTURE) < 1.5
    assert to_image(read_frame(PICTURE, 128), 999).size == PICTURE.size


def test_real_files_of_every_format_are_read(data):
    endings = {".txt", ""} | (set() if variants.HAS_HEIF_EXTRA else {".heic", ".heif", ".hif", ".avif"})
    paths = [path for path in (data / "formats").rglob("*") if path.suffix not in endings]
    found = {path.name: small(path) for path in paths}
    assert len(found) > 200
    for name, thumbnail in found.items():
        if name.startswith(("Landscape", "Portrait")):
            assert np.abs(thumbnail - found[f"{name[:-5]}1.jpg"]).mean() < 1, name
        elif name.startswith(("hopper.", "hopper_lzw", "hopper_orientation")):
            assert np.abs(thumbnail - found["hopper.png"]).mean() < 2.5, name
        elif "16" in name:
            assert thumbnail[0].min() < 200, name


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}], ids=str)
def test_a_jpeg_has_the_samples_that_pillow_gives_at_each_reduction(options):
    scene(3, size=(333, 250)).save(file := io.BytesIO(), "JPEG", **options)
    for reduction, side in (1, 128), (2, 80), (4, 40), (8, 20):
        image = Image.open(file)
        image.draft("YCbCr", (333 // reduction, 250 // reduction))
        np.testing.assert_array_equal(read_frame(file.getvalue(), side).planes[0], np.asarray(image))
