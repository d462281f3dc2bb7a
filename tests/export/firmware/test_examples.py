"""The boards' examples, compiled for this computer against stand_in.h and run."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edge import Frame, Gallery
from export.convert import convert_to_c
from tests.edge.yard import GATE, yard
from tests.export.firmware.test_folder import STRICT
from tests.support import rig_shot, scene

pytestmark = pytest.mark.slow

EXAMPLES = {"arduino": "Camera/Camera.ino", "esp-idf": "esp-idf/main/main.c", "pico": "pico/main.c"}
STAND_IN = Path(__file__).with_name("stand_in.h")
SKETCH_MAIN = f'#include "{STAND_IN}"\n#include "EXAMPLE"\nint main() {{ for (setup();;) loop(); }}'
MAINS = {
    "arduino": SKETCH_MAIN,
    "esp-idf": '#include "EXAMPLE"\nint main(void) { app_main(); }',
    "pico": '#include "EXAMPLE"',
}


def rgb565(picture):
    """A picture's bytes as the camera gives them, and the frame that those show."""
    fields = np.asarray(picture) >> np.array([3, 2, 3], np.uint8)
    shown = fields << np.array([3, 2, 3], np.uint8) | fields >> np.array([2, 4, 2], np.uint8)
    return (fields @ np.array([1 << 11, 1 << 5, 1])).astype(">u2").tobytes(), Frame.from_rgb(shown)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A function from a gallery and an example's name to its program."""
    objects = tmp_path_factory.mktemp("objects")

    def built(gallery, example):
        folder = tmp_path_factory.mktemp("board") / "edge_vq"
        convert_to_c(gallery.path, str(folder))
        flags = ["-DEVQ_PLAIN", "-D_DEFAULT_SOURCE", f"-I{folder}/src", f"-I{folder}/include"]
        if not list(objects.iterdir()):
            subprocess.run(["gcc", "-O1", *flags, "-c", *folder.glob("src/evq/**/*.c")], cwd=objects, check=True)
        texts = "".join(path.read_text() for path in (folder / "examples").rglob("*.*"))
        for name in re.findall(r"<((?:\w+/|esp_)\w+\.h)>", texts):
            (folder / "include" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "include" / name).write_text(f'#include "{STAND_IN}"')
        main = folder / ("main.cpp" if example == "arduino" else "main.c")
        main.write_text(MAINS[example].replace("EXAMPLE", f"examples/{EXAMPLES[example]}") + "\n")
        sources = [main, *folder.glob("src/*.c"), *objects.iterdir()]
        subprocess.run(["gcc", *STRICT, *flags, "-fsanitize=address", *sources, "-o", folder / "program"], check=True)
        return folder / "program"

    return built


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    gallery = Gallery.create(tmp_path_factory.mktemp("shelf") / "shelf.msgpack")
    for view in range(3):
        gallery.add(scene(0, view), "cup")
    return gallery


@pytest.fixture(scope="module")
def programs(build, shelf):
    return {example: build(shelf, example) for example in EXAMPLES}


@pytest.fixture
def power_on(tmp_path):
    """Runs a program on steps, which are lines and pictures, and returns what it printed. Its flash starts erased."""
    (tmp_path / "flash").write_bytes(b"\xff" * (1 << 19))

    def run(program, *steps, is_pico=False, **settings):
        def encoded(step):
            if isinstance(step, str):
                return f"{step.removeprefix('type ') if is_pico else step}\n".encode()
            return (b"\x02" if is_pico else b"see\n") + rgb565(step)[0]

        variables = (
            os.environ | {"ASAN_OPTIONS": "detect_leaks=0"} | {key: str(value) for key, value in settings.items()}
        )
        script = b"".join(map(encoded, steps))
        ran = subprocess.run([program], input=script, capture_output=True, cwd=tmp_path, env=variables, timeout=60)
        assert ran.returncode == 0, ran.stderr.decode()
        return ran.stdout.decode().splitlines()

    return run


def small(seed, view=0):
    return scene(seed, view, (160, 120))


def lesson(line, seed):
    """An ESP32 reads what was typed during one frame before it takes the next."""
    return f"type {line}", small(seed), small(seed)


def names(lines):
    return [line.rpartition(" ")[0] for line in lines]


@pytest.mark.parametrize(("psram", "size"), [(0, (160, 120)), (4 << 20, (320, 240))])
def test_the_sketch_answers_as_the_host_does_with_and_without_psram(programs, shelf, power_on, psram, size):
    pictures = [scene(0, 1, size), scene(5, 0, size)]
    results = [shelf.search(rgb565(picture)[1]) for picture in pictures]
    assert [result.known for result in results] == [True, False]
    expected = [f"{result.verdict} {result.confidence:.3f}" for result in results]
    assert power_on(programs["arduino"], *pictures, PSRAM=psram) == ["Nothing was taught here yet.", *expected]


@pytest.mark.parametrize("example", EXAMPLES)
def test_lessons_outlast_a_restart_and_so_does_forgetting(programs, power_on, example):
    def run(*steps):
        return power_on(programs[example], *steps, is_pico=example == "pico")

    assert "Saved: teach hex nut" in run(*lesson("  teach hex nut \r", 1), *lesson("teach bolt", 2))
    started, *answers = run(small(1), small(2), small(0))
    assert (started, names(answers)) == ("Loaded what was taught.", ["hex nut", "bolt", "cup"])
    run(*lesson("forget hex nut", 0))
    assert names(run(small(1), small(2))[1:]) == ["(unknown)", "bolt"]
    run(*lesson("clear", 0))
    assert names(run(small(2))[1:]) == ["(unknown)"]


@pytest.mark.parametrize("example", ["arduino", "pico"])
def test_a_save_that_loses_power_leaves_the_copy_before_it(programs, power_on, example):
    def run(*steps, **settings):
        return power_on(programs[example], *steps, is_pico=example == "pico", **settings)

    run(*lesson("teach nut", 1), *lesson("teach bolt", 2))
    for written in 0, 3, 12, 20, 90, 700, 2000:
        assert not any("Saved" in line for line in run(*lesson("teach washer", 3), POWER=written))
        assert names(run(small(1), small(2), small(3))[1:]) == ["nut", "bolt", "(unknown)"]


def test_the_button_teaches_once_a_press_a_new_thing_or_the_last_typed_label(programs, power_on):
    def press(seed):
        return "press", *[small(seed)] * 3, "release", small(seed)

    lines = power_on(programs["arduino"], *press(1), *press(2), *lesson("teach nut", 3), *press(4))
    saved = [line.removeprefix("Saved: teach ") for line in lines if line.startswith("Saved")]
    assert (saved, names(lines)[-1]) == (["thing 1", "thing 2", "nut", "nut"], "nut")


def test_the_sketch_says_what_is_wrong_and_goes_on(programs, power_on, tmp_path):
    sketch = programs["arduino"]
    assert "camera did not start" in power_on(sketch, NO_CAMERA=1)[0]
    lines = power_on(sketch, "fail", *lesson("nut", 1), *lesson("teach " + "x" * 150, 1), *lesson("forget cup", 0))
    for words in "gave no frame", "Type one of", "1 to 31 bytes", "Nothing was taught here under":
        assert any(words in line for line in lines), words
    (tmp_path / "flash").unlink()
    *_, warning, answer = power_on(sketch, *lesson("teach nut", 1))
    assert "lasts only until" in warning and answer.startswith("nut ")


def test_the_sketch_places_objects_in_psram(build, power_on, tmp_path):
    gallery = Gallery.create(tmp_path / "rig.msgpack")
    gallery.add(rig_shot(None, 0), background=True)
    for shot in range(3):
        gallery.add(rig_shot(0, shot), "nut")
    _, empty, found = power_on(build(gallery, "arduino"), rig_shot(None, 1), rig_shot(0, 1), PSRAM=4 << 20)
    (thing,) = gallery.search(rgb565(rig_shot(0, 1))[1]).objects
    place = list(map(int, re.fullmatch(r"nut [\d.]+ at (\d+),(\d+)", found).groups()))
    assert empty == "(nothing there)" and place == pytest.approx(np.multiply(thing.centre, (320, 240)), abs=0.6)


def test_the_sketch_is_taught_a_zone_whose_name_has_a_space(build, power_on, tmp_path):
    gallery = Gallery.create(tmp_path / "yard.msgpack", method="zones")
    gallery.set_zones({"front gate": GATE})
    shot = yard("open")[::4, ::4]
    lines = power_on(build(gallery, "arduino"), "type zone front gate wide open", shot, shot)
    assert lines[1:3] == ["front gate: (unknown) 0.000", "Saved: zone front gate wide open"]
    assert names(lines[3:]) == ["front gate: wide open"]
