"""The exported library through its public interface, under AddressSanitizer and UBSan."""

import dataclasses
import itertools
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edge import Crop, Frame, Gallery
from edge.engine import backend
from edge.objects.adaptive import AdaptiveBackground
from export.firmware.folder import exportable, files
from tests.edge.engine.test_library import BELTS, METHODS, RIGS, belt, gallery_of, picture, rig
from tests.edge.yard import GATE, LAMPS, SIZE, yard
from tests.export.firmware.jobs import JOBS, job
from tests.support import scene

pytestmark = pytest.mark.slow

YUV420, YUYV, RGB565, RGB565_BE, RGB, GREY, BGR = FORMATS = range(7)
OK, BAD_ARGUMENT, BAD_FRAME, SMALL_WORK, BAD_TAUGHT, FULL, BAD_LABEL, NO_OBJECT, NO_ZONE, CANNOT_TEACH = range(
    0, -10, -1
)
FLAGS = ["-std=c99", "-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
NAMES = ['a"; system("x"); "/\\', "*/ #error\n??/1", "caf\u00e9\udcff/7\x017", "plain/1", "plain/2", "%s%n"]
CROP = Crop(0.05, 0.145, 0.95, 1)


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    """A function from a gallery to a function that runs commands on its export."""
    folder, numbers = tmp_path_factory.mktemp("export"), itertools.count()

    def linked(gallery, simd=True):
        for name, text in files(exportable(gallery.stored)).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if not list(folder.glob("*.o")):
            subprocess.run(["gcc", *FLAGS, "-Isrc", "-c", *folder.glob("src/evq/**/*.c")], cwd=folder, check=True)
        program, sources = (
            folder / f"driver{next(numbers)}",
            [Path(__file__).with_name("driver.c"), "src/edge_vq_gallery.c"],
        )
        choice = ["-mavx2"] * (backend.name == "avx2") if simd else ["-DEVQ_PLAIN"]
        subprocess.run(
            ["gcc", *FLAGS, *choice, "-Isrc", *sources, *folder.glob("*.o"), "-o", program], cwd=folder, check=True
        )

        def run(*commands):
            script = b"".join(one if isinstance(one, bytes) else f"{one}\n".encode() for one in commands)
            ran = subprocess.run(
                [program], input=script, capture_output=True, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
            )
            assert ran.returncode == 0, ran.stderr.decode()
            return [list(map(parsed, line.split())) for line in ran.stdout.decode().splitlines()]

        return run

    return linked


@pytest.fixture(scope="module", params=itertools.product(["pairs", "region of three leaves"], [False, True]), ids=str)
def exported(request, link):
    gallery = gallery_of(METHODS[request.param[0]](), [(name, picture(seed)) for seed, name in enumerate(NAMES)])
    gallery = Gallery.of(dataclasses.replace(gallery.tables.data, crop=CROP))
    return gallery, link(gallery, request.param[1])


def parsed(word):
    return bytes.fromhex(word[1:]).decode("utf-8", "surrogateescape") if word[0] == "x" else int(word)


def printed(result, taught=()):
    """A result as the driver prints it. A taught entry's name is its label."""
    matches = [(far, label if label in taught else name, label or "") for name, label, far in result.matches]
    head = [OK, result.known, round(1000 * result.confidence), result.gap, len(matches), result.label or ""]
    return head + [field for match in matches for field in match]


def command(format, width, height, stride, data):
    return f"frame {format} {width} {height} {stride} {len(data)}\n".encode() + data


def framed(format, width, height, padding=0, seed=0):
    """The command that gives the driver a frame, and the same frame for Python."""
    stride = width * [1, 2, 2, 2, 3, 1, 3][format] + padding
    rows = height + (-(-height // 2) * 2 * -(-stride // 2) // stride + 1 if format == YUV420 else 0)
    data = np.array(scene(seed, size=(stride, rows)))[..., 1].copy()
    if format == YUV420:
        data = data.reshape(-1)[: stride * height + 2 * -(-height // 2) * -(-stride // 2)]
        return command(format, width, height, stride, data.tobytes()), Frame.from_yuv420(data, width, height, stride)
    used, neutral = data[:, : stride - padding], np.full((1, 1), 128, np.uint8)
    if format in (RGB565, RGB565_BE):
        words = used.copy().view("<u2" if format == RGB565 else ">u2")
        red, green, blue = words >> 11, words >> 5 & 63, words & 31
        frame = Frame(
            (np.dstack([red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2]).astype(np.uint8),), "rgb"
        )
    elif format in (RGB, BGR):
        frame = (Frame.from_rgb if format == RGB else Frame.from_bgr)(used.reshape(height, width, 3))
    else:
        frame = Frame((used[:, ::2], used[:, 1::4], used[:, 3::4]) if format == YUYV else (used, neutral, neutral))
    return command(format, width, height, stride * bool(padding), data.tobytes()[: data.size - padding]), frame


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_pythons_answer_at_odd_sizes_and_strides(exported, format):
    gallery, run = exported
    for width, height, padding in [(320, 240, 0), (1, 1, 0), (33, 100, 3), (131, 7, 0), (1001, 129, 1), (2, 3000, 0)]:
        given, frame = framed(format, width + (format == YUYV) * (width % 2), height, padding)
        assert run(given, "search 100") == [[OK], printed(gallery.search(frame, 100))], (width, height)


def test_the_headers_work_area_is_enough_for_every_format_and_hardly_more(exported):
    sizes = [(2, 1), (126, 127), (320, 240), (354, 263), (1282, 721), (2, 3001)]
    commands = [one for format in FORMATS for size in sizes for one in (framed(format, *size)[0], "bound 6")]
    bounds = exported[1](*commands)[1::2]
    assert [(needed, bound) for needed, bound in bounds if not 0 < needed <= bound] == []
    assert bounds[2][1] < 1.3 * max(needed for needed, _ in bounds[2 :: len(sizes)])


def test_sizes_and_strides_that_are_zero_negative_or_too_large_are_refused(exported):
    most = 2**31 - 1
    shapes = [
        (0, 4, 0),
        (4, 0, 0),
        (-4, 4, 0),
        (4, 4, -8),
        (4, 4, 3),
        (4, 4, most),
        (most, most, 0),
        (2**24, 2**24, most),
    ]
    frames = [command(format, *shape, bytes(99)) for format in FORMATS for shape in [*shapes, (10, 10, 0)]]
    frames += [command(YUYV, 3, 2, 0, bytes(99)), command(7, 2, 2, 0, bytes(99)), command(GREY, 1, 1, 0, b"")]
    lines = exported[1]("room 1", *(one for frame in frames for one in (frame, "search 1", "teach a")))
    assert {line[0] for line in lines[1:]} == {BAD_FRAME}


def test_a_small_work_area_and_bad_arguments_give_their_codes(exported):
    _, _, *lines, nulls = exported[1](
        framed(YUYV, 64, 48)[0],
        "room 1",
        "search 0",
        "work 1",
        "search 3",
        "teach a",
        "work 9999999",
        "search 3",
        "nulls",
    )
    assert [line[0] for line in lines if line] == [BAD_ARGUMENT, SMALL_WORK, SMALL_WORK, SMALL_WORK]
    assert nulls == [*[BAD_ARGUMENT] * 8, SMALL_WORK, BAD_LABEL]


def test_what_is_taught_and_forgotten_answers_as_in_a_gallery(exported):
    gallery, run = exported
    lessons = [(label, *framed(RGB, 80, 60, seed=seed)) for seed, label in enumerate(["nut", "bolt", "nut", "w" * 31])]
    query, frame = framed(RGB, 90, 70, seed=1)

    def expected(*labels):
        encoder = gallery.tables.encoder
        views = [
            (f"{label}/{at}", gallery.thumbnail(one)) for at, (label, _, one) in enumerate(lessons) if label in labels
        ]
        data = gallery.tables.data.extended((name, encoder.entry(view)) for name, view in views)
        return printed(Gallery.of(data).search(frame, 9), labels)

    teaching = [one for label, given, _ in lessons for one in (given, f"teach {label}")]
    lines = run("room 4", *teaching, "teach more", query, "search 9", "forget nut", "search 9", "clear", "search 9")
    assert lines[:10] == [[True], *[[OK]] * 8, [FULL]]
    assert lines[11:] == [expected("nut", "bolt", "w" * 31), [2], expected("bolt", "w" * 31), [2], expected()]


def test_bad_labels_and_a_damaged_buffer_are_refused(exported):
    given = framed(GREY, 16, 16)[0]
    assert exported[1](given, "teach a", "room 2", "teach", f"teach {'w' * 32}")[1:] == [
        [FULL],
        [1],
        [BAD_LABEL],
        [BAD_LABEL],
    ]
    for offset in (
        0,
        4,
        8,
        12,
        15,
        16,
        20,
        20 + 31,
        20 + 64,
    ):  # each field of the header, a label and its end, and a code
        lines = exported[1](
            given, "room 2", "teach a", f"spoil {offset}", "search 1", "teach b", "forget a", "clear", "teach b"
        )
        assert [line[0] for line in lines[4:]] == [BAD_TAUGHT] * 3 + [0, OK]


def as_rgb(frame):
    return command(RGB, *frame.size, 0, frame.planes[0].tobytes())


def test_objects_are_placed_in_pixels_where_python_places_them(link):
    gallery, adaptive = rig("pairs"), AdaptiveBackground()
    frames = [*BELTS, *(belt(shot, (1, 40, 30, 50, 16)) for shot in range(8))]
    rates = [adaptive.advance(1) or adaptive.next_step(gallery.tables.data.background)[1] for _ in frames]
    script = [one for frame, rate in zip(frames, rates, strict=True) for one in (as_rgb(frame), f"objects {rate}")]
    lines, adaptive = link(gallery)(*script)[1::2], AdaptiveBackground()
    for frame, (status, empty, state, *numbers) in zip(frames, lines, strict=True):
        adaptive.advance(1)
        result, size = gallery.search(frame, 2, adaptive=adaptive), np.array(frame.size)
        assert (status, empty, ["ok", "changed"][state]) == (OK, result.empty, result.scene)
        for thing, found in zip(result.objects, np.reshape(numbers, (-1, 9)), strict=True):
            places = np.array([*thing.box, *thing.centre]) * np.tile(size, 3)
            expected = [*places, thing.area * size.prod(), thing.angle, thing.matches[0].distance]
            assert found == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize(("method", "job"), RIGS)
def test_an_object_that_is_taught_answers_as_in_a_gallery(link, method, job):
    gallery = rig(method, job)
    lessons = [belt(shot, (seed, 70, 50, 22, 30), (2, -15, 0, 45, 60)) for shot, seed in enumerate([5, 5, 6])]
    entries = [gallery.tables.encoder.entry(gallery.thumbnail(frame)) for frame in lessons]
    taught = Gallery.of(gallery.tables.data.extended((f"new/{at}", entry) for at, entry in enumerate(entries)))
    teaching = [one for frame in [*lessons, belt(4)] for one in (as_rgb(frame), "teach new")]
    queries = [belt(6, (5, 30, 50, 22, 30)), *BELTS]
    lines = link(gallery, simd=job == "objects")(
        "room 4", *teaching, "bound 9", *(one for frame in queries for one in (as_rgb(frame), "search 9"))
    )
    assert lines[2:9:2] == [[OK], [OK], [OK], [NO_OBJECT]]
    assert lines[9][0] <= lines[9][1] < 1.1 * lines[9][0]
    assert lines[11::2] == [printed(taught.search(frame, 9), ["new"]) for frame in queries]


@pytest.mark.parametrize("simd", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_every_job_searches_frames_of_any_shape_within_the_headers_work_area(link, name, simd):
    sizes = [(2, 1), (160, 120), (120, 160), (322, 181), (1282, 721), (2, 3001), (3002, 3)]
    frames = [framed(format, *size)[0] for format in (YUV420, YUYV, RGB565, BGR) for size in sizes]
    lines = link(job(name)[0], simd)(*(one for frame in frames for one in (frame, "bound 1", "search 1")))
    assert [(needed, bound) for needed, bound in lines[1::3] if not 0 < needed <= bound] == []
    assert {line[0] for line in lines[2::3]} == {OK}


@pytest.mark.parametrize("name", ["detector", "inspection"])
def test_a_job_that_learns_only_on_a_computer_says_so(link, name):
    gallery, frames = job(name)
    assert link(gallery)("room 2", as_rgb(frames[0]), "teach nut")[2] == [CANNOT_TEACH]


def test_zones_that_are_alike_share_a_lesson_and_an_untaught_kind_can_have_its_first(link, tmp_path):
    gallery = Gallery.open(shutil.copy(job("zones")[0].path, tmp_path))
    gallery.set_zones({"door": GATE})

    def showing(gate, lamp, shot):
        pixels = yard(gate, [], shot)
        left, top, right, bottom = np.multiply(LAMPS[lamp], SIZE * 2).astype(int)
        pixels[top + 12 : bottom - 12, left + 12 : right - 12] = 30, 60, 240
        return as_rgb(Frame.from_rgb(pixels))

    refused = "teach blue", "zone lamp blue", "zone lamp12 blue"
    lessons = "zone door shut", "zone lamp1 blue", "zone gate barred"  # the reverse of the order that they are kept in
    asked = showing("closed", "lamp3", 6), "zones"
    lines = link(gallery)(
        "room 3", showing("closed", "lamp1", 5), *refused, "zones", *lessons, "zones", *asked, "forget blue", "zones"
    )
    before, taught, other, forgotten = (dict(zip(line[1::2], line[2::2], strict=True)) for line in lines if line[1:])
    assert lines[2:5] == [[NO_ZONE]] * 3 and lines[6:9] == [[OK]] * 3
    assert (before["door"], before["gate"]) == ("", "closed") and before["lamp1"] != "blue"
    assert taught == {"door": "shut", "gate": "barred", "lamp1": "blue", "lamp2": "off", "lamp3": "off"}
    assert (other["door"], other["lamp1"], other["lamp3"]) == ("shut", "off", "blue")
    assert forgotten["door"] == "shut" and forgotten["lamp3"] != "blue"
