"""Scenes whose objects are known, real and simulated, each of which gives the segmenter a score from 0 to 1."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.clips import f1
from edge import Frame
from edge.arrays import Array, Bytes
from edge.engine.segment import cells_of
from edge.imaging.images import read_frame
from edge.objects.adaptive import AdaptiveBackground
from edge.objects.background import scene_size
from edge.objects.places import place_of
from edge.results import Box
from edge.store.data import Background

Score = Callable[[Sequence[list[Box]]], float]
Truth = dict[str, list[list[float]]]
_VGA = 640, 480
_BLACK, _TINTED = np.array([0, 128, 128])[:, None, None], np.array([0, 30, 110], np.uint8)[:, None, None]


@dataclass(frozen=True)
class Trial:
    """seconds: from each frame to the next, or 0 for stills, to which the empty scene does not adapt."""

    empties: Sequence[Bytes]
    frames: Sequence[Bytes]
    score: Score
    seconds: float = 0

    @property
    def background(self) -> Background:
        return Background((), np.stack([cells_of(empty) for empty in self.empties]))

    def run(self) -> float:
        background, adaptive, boxes = self.background, AdaptiveBackground(), []
        for frame in self.frames:
            adaptive.advance(self.seconds)
            regions = adaptive.segment(background, frame).regions
            boxes.append([place_of(region, background.size, None).box for region in regions])
        return self.score(boxes)


def _scene(frame: Frame) -> Bytes:
    return frame.thumbnail(scene_size(frame.size))


def _clip(folder: Path) -> tuple[Sequence[Bytes], float]:
    video, frames = cv2.VideoCapture(str(folder / "video.mp4")), []
    while (frame := video.read()[1]) is not None:
        frames.append(_scene(Frame.from_bgr(frame)))
    return frames, 1 / video.get(cv2.CAP_PROP_FPS)


def _grey(scene: Bytes) -> Bytes:
    return np.concatenate([scene[:1], np.full_like(scene[1:], 128)])


def _lit(scene: Bytes, light: Array | float) -> Bytes:
    lit: Array = (scene - _BLACK) * light + _BLACK
    return lit.round().clip(0, 255).astype(np.uint8)


def _specks(ground: Bytes) -> Iterator[Bytes]:
    """Round shadows, sharp and soft, that take a quarter and two fifths of the light."""
    random, (down, across) = np.random.default_rng(0), np.indices(ground.shape[1:])
    for radius, depth, blur in itertools.product((4, 5, 7), (0.25, 0.4), (0.5, 1.5)):
        y, x = random.uniform(0.3, 0.7, 2) * ground.shape[1:]
        disc = (np.hypot(across - x, down - y) < radius).astype(np.float32)
        yield _lit(ground, 1 - depth * cv2.GaussianBlur(disc, (0, 0), blur))


def _boxed(truth: Mapping[str, list[list[float]]], least_overlap: float = 0.4) -> Score:
    return lambda found: f1(found, truth, least_overlap)


def _thresholded(frames: Sequence[Bytes], is_thing: Callable[[Bytes], Array]) -> Truth:
    """The truth of a clip whose things a threshold picks out. One at the picture's edge counts neither way."""
    truth: Truth = {}
    for number, frame in enumerate(frames):
        mask = cv2.morphologyEx(is_thing(frame).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        parts = cv2.connectedComponentsWithStats(mask)[2][1:]
        boxes = np.hstack([parts[:, :2], parts[:, :2] + parts[:, 2:4]]) / np.tile(mask.shape[::-1], 2)
        truth[str(number)] = [[*box, min(box) > 0 and max(box) < 1] for box in boxes.tolist()]
    return truth


def _one_each(found: Sequence[list[Box]]) -> float:
    return 2 * sum(map(bool, found)) / (len(found) + sum(map(len, found)))


def _no_specks(found: Sequence[list[Box]]) -> float:
    """The share of the boxes clear of the edges that are over a tenth of the picture each way."""
    inner = [box for boxes in found for box in boxes if min(box) > 0 and max(box) < 1]
    return sum(min(box[2] - box[0], box[3] - box[1]) > 0.1 for box in inner) / max(len(inner), 1)


def _nothing(found: Sequence[list[Box]]) -> float:
    return 1 - sum(map(bool, found)) / len(found)


def real(data: Path) -> Iterator[tuple[str, Trial]]:
    clips = {path.name: _clip(path) for path in [*sorted((data / "rigs").iterdir()), data / "crossings/rice"]}
    for name in "bus-station", "dice", "marbles", "pedestrians":
        (frames, seconds), truth = clips[name], json.loads((data / "rigs" / name / "truth.json").read_text())["boxes"]
        if name == "dice":  # They lie still about the one frame that has boxes.
            truth = {str(number): truth["74"] for number in range(66, 88)}
        kept = sorted({*range(0, len(frames), 4), *map(int, truth)})
        score = _boxed({str(kept.index(int(number))): boxes for number, boxes in truth.items()})
        yield name, Trial(frames[:1], [frames[n] for n in kept], score, seconds * len(frames) / len(kept))
    for name in "cars", "fruit":
        yield name, Trial(clips[name][0][:1], clips[name][0], _no_specks, clips[name][1])

    plugs, lane = clips["plugs"][0][::10], (abs(np.linspace(-1, 1, 208)) < 0.5)[:, None]
    truth = _thresholded(plugs, lambda frame: ((frame[0] > 160) | (frame[2] > 160)) & lane)
    yield "plugs", Trial(plugs[1:2], plugs, _boxed(truth, 0.75), 10 * clips["plugs"][1])
    stops = [*range(25, 33), *[33] * 20, *range(80, 89), *[89] * 20, *[0] * 20, *range(20)]
    truth = {str(number): truth[str(stop)] for number, stop in enumerate(stops)}
    running = np.median(plugs[:16], 0).astype(np.uint8)
    yield "stopping plugs", Trial([running], [plugs[stop] for stop in stops], _boxed(truth, 0.75), 0.2)
    rice = clips["rice"][0][135:320:4]
    truth = _thresholded(rice, lambda frame: frame[0] < 0.87 * cv2.medianBlur(frame[0], 61))
    backlight = np.median(rice, 0).astype(np.uint8)
    yield "rice", Trial([backlight], rice, _boxed(truth), 4 * clips["rice"][1])
    yield "rice in grey", Trial([_grey(backlight)], list(map(_grey, rice)), _boxed(truth), 4 * clips["rice"][1])
    for ground in backlight, *(clips[name][0][0] for name in ("bus-station", "cars", "dice", "fruit", "marbles")):
        yield "specks on real grounds", Trial([ground], list(_specks(ground)), _nothing)

    # A frame that shows another scene or none must have no object.
    for name, other in ("fruit", "cars"), ("cars", "plugs"), ("plugs", "fruit"):
        ground, strange = clips[name][0][0], Frame(tuple(clips[other][0][50])).thumbnail(clips[name][0][0].shape[:0:-1])
        busy, lens = clips[name][0][len(clips[name][0]) // 2], np.full_like(ground, 128)
        frames = [strange, _lit(busy, 0.1), _lit(busy, 8), _lit(lens, 0.05), busy // 2 + _TINTED, _lit(lens, 0.1)]
        yield "other scenes", Trial([ground], frames, _nothing)

    photos = sorted((data / "counting/tray").glob("*/*.jpg"))
    trays = [_scene(read_frame(str(photo), 384)) for photo in photos]
    apart = [n for n, photo in enumerate(photos) if "touching" not in photo.parent.name]
    marks = [np.loadtxt(photos[n].with_suffix(".txt"))[:, 1:] for n in apart]
    truth = {str(n): [[x - w / 2, y - h / 2, x + w / 2, y + h / 2, 1] for x, y, w, h in m] for n, m in enumerate(marks)}
    yield "tray", Trial([np.median(trays, 0).astype(np.uint8)], [trays[n] for n in apart], _boxed(truth))

    empties, bricks = (
        [read_frame(str(photo), 384).thumbnail((320, 240)) for photo in sorted((data / "lego").glob(pattern))]
        for pattern in ("empty/*.jpg", "gallery/*/*.jpg")
    )
    yield "lego", Trial(empties, bricks, _one_each)

    # Each ghost's scene is taught from a frame with a thing in it, and is then shown empty.
    ghosts = ("pedestrians", 350), ("pedestrians", 899), ("fruit", 93), ("fruit", 36), ("bus-station", 681)
    for name, number in (*ghosts, ("cars", 205), ("dice", 100)):
        frames = clips[name][0]
        yield "ghosts", Trial([frames[number]], [frames[0]] * 16, _nothing, 1)


class _Camera:
    """Draws things on a ground, and keeps each frame's true boxes."""

    def __init__(self, ground: Image.Image, noise: float = 2) -> None:
        self.ground, self.noise, self.random = ground, noise, np.random.default_rng(0)
        self.frames: list[Bytes] = []
        self.truth: Truth = {}

    def sensed(self, image: Image.Image, light: Array | float = 1) -> Bytes:
        pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.8))) * np.atleast_3d(np.float32(light))
        pixels += self.noise * self.random.standard_normal((*_VGA[::-1], 1), np.float32)
        return _scene(Frame.from_rgb(pixels.clip(0, 255).astype(np.uint8)))

    def shoot(self, things: list[tuple[Image.Image, int, int]], shadow: int = 0, light: Array | float = 1) -> None:
        """things: RGBA pictures, each with its left and top. shadow: how far each casts a soft one, in pixels."""
        image, shade, boxes = self.ground.copy(), Image.new("L", _VGA), []
        for thing, left, top in things if shadow else ():
            shade.paste(77, (left + shadow, top + shadow), thing)
        image.paste("black", mask=shade.filter(ImageFilter.GaussianBlur(max(shadow / 4, 3))))
        for thing, left, top in things:
            image.paste(thing, (left, top), thing)
            boxes.append([left / 640, top / 480, (left + thing.width) / 640, (top + thing.height) / 480, 1])
        self.truth[str(len(self.frames))] = boxes
        self.frames.append(self.sensed(image, light))

    def trial(self, empty: Image.Image | None = None, seconds: float = 0, least_overlap: float = 0.7) -> Trial:
        return Trial([self.sensed(empty or self.ground)], self.frames, _boxed(self.truth, least_overlap), seconds)


def _disc(side: int, colour: str) -> Image.Image:
    disc = Image.new("RGBA", (side, side))
    ImageDraw.Draw(disc).ellipse((0, 0, side - 1, side - 1), colour)
    return disc


def simulated(data: Path) -> Iterator[tuple[str, Trial]]:
    belt, (down, across) = Image.new("RGB", _VGA, (150, 150, 145)), np.indices(_VGA[::-1])
    places = [
        Image.open(path).convert("RGB").resize(_VGA) for path in sorted(data.glob("gardens-point/gallery/*"))[::50]
    ]
    parts = [
        Image.open(path).convert("RGBA").resize((140, 105))
        for path in sorted(data.glob("ukbench/gallery/**/*.jpg"))[::4]
    ]
    threes = [[(part, 30 + 210 * n, 60 + 110 * n) for n, part in enumerate(parts[at:][:3])] for at in range(0, 30, 3)]
    lights: dict[str, Array | float] = {
        "shadows": 1 - 0.3 / (1 + np.exp((np.hypot(across, (down - 240) / 1.4) - 130) / 14)),
        "flicker": 1 + 0.15 * np.sin(down / 480 * 6 * np.pi + 1),
        "dusk": 1 - 0.4 * across / 640,
        "dim": 0.3,
    }
    for name, light in lights.items():
        camera = _Camera(belt)
        for things in threes:
            camera.shoot([*things, (_disc(60, "#adada7"), 500, 60)], 22 * (name == "shadows"), light)
        yield name, camera.trial()
    for colour in "#1a8040", "#203c90":
        camera = _Camera(Image.new("RGB", _VGA, colour))
        for things in threes[:5]:
            camera.shoot(things, 22, lights["shadows"])
        yield "coloured belts", camera.trial()
    camera, taught = _Camera(belt), belt.copy()
    taught.paste("#f07060", (200, 200, 300, 280))  # as bright as the belt
    camera.shoot([])
    yield "ghosts", Trial([camera.sensed(taught)], camera.frames, _nothing)
    camera = _Camera(belt)
    for side in range(10, 26, 2):
        speck = np.hypot(across - 119 - 2 * side, down - 109) < side / 2
        line = (abs(down - 400 - side / 4) < 3) & (abs(across - 400) < 4 * side)
        things = [(_disc(side + 8, "#333"), 99, 99), (_disc(side + 8, "white"), 99, 300)]
        camera.shoot(things, light=1 - 0.25 * (speck | line))
    yield "shadow specks", camera.trial(least_overlap=0.4)
    camera = _Camera(belt)
    for side in range(20, 36, 2):
        camera.shoot(
            [(parts[side - 20], 200, 200), (_disc(side, "#333"), 352, 230), (_disc(side, "white"), 230, 317)], 3
        )
    yield "small by large", camera.trial(least_overlap=0.4)
    camera = _Camera(Image.new("RGB", _VGA, (22, 22, 22)))
    for things in threes[:3]:
        camera.shoot(things, light=0.04)
        camera.frames[-1][0] += 4  # the sensor's black
    yield "other scenes", Trial([camera.sensed(camera.ground)], camera.frames, _nothing)
    camera = _Camera(places[0].point(lambda value: value // 3), noise=6)
    for things in threes:
        camera.shoot(things)
    yield "night", camera.trial()
    for name, degrees in ("clutter", 0), ("bumped", 2):
        camera = _Camera(places[1].rotate(degrees, Image.Resampling.BICUBIC).resize(_VGA, box=(20, 15, 620, 465)))
        for things in threes:
            camera.shoot(things)
        yield name, camera.trial(places[1].resize(_VGA, box=(20, 15, 620, 465)))
    rails = belt.copy()
    for top in 40, 400:
        rails.paste("#333", (0, top, 640, top + 30))
    camera = _Camera(rails.rotate(0, translate=(0, 6), fillcolor=belt.getpixel((0, 0))))
    for things in threes:
        camera.shoot([(part, left, 90 + top // 2) for part, left, top in things])
    yield "bumped rails", camera.trial(rails, seconds=1)
    shelf = Image.open(sorted(data.glob("grocery/gallery/*/*"))[900]).convert("RGB").resize(_VGA)
    camera = _Camera(shelf.point(lambda value: value // 64 * 64 + 30).resize(_VGA, box=(2, 0, 640, 478)))
    for things in threes[:5]:
        camera.shoot(things)
    yield "shaken", camera.trial(shelf.point(lambda value: value // 64 * 64 + 30))
    for photo in sorted(data.glob("grocery/gallery/*/*"))[::200]:
        poster = Image.open(photo).convert("RGB").resize(_VGA, Image.Resampling.BICUBIC).quantize(6).convert("RGB")
        moved = [poster.resize(_VGA, box=box) for by in (2, 5, 8) for box in ((by, 0, 640, 480), (0, by, 640, 480))]
        yield "shaken posters", Trial([camera.sensed(poster)], list(map(camera.sensed, moved)), _nothing)
    for photo in sorted(data.glob("wang/queries/*/*"))[::10]:
        camera = _Camera(Image.open(photo).convert("RGB").resize(_VGA), noise=4)
        exposed = [camera.sensed(camera.ground, light) for light in (0.8, 1.2)]
        yield "another exposure", Trial(exposed[:1], exposed[1:], _nothing)
        yield "another exposure", Trial(exposed[1:], exposed[:1], _nothing)
    for number, place in enumerate(places):
        camera = _Camera(place)
        for _ in range(8):
            camera.shoot([(_disc(70, "grey"), 90, 300), (_disc(70, "#345"), 300, 90), (parts[number], 420, 280)])
        yield "at rest", camera.trial(seconds=1)

    camera = _Camera(belt)
    for colour in "white", "#444", "orange", "#b4b4b0":
        for gap in 5, 9:
            pitch = 40 + gap
            rows = [(40 + n % 11 * pitch + n // 11 % 2 * pitch // 2, 99 + n // 11 * pitch * 7 // 8) for n in range(55)]
            camera.shoot([(_disc(40, colour), left, top) for left, top in rows], 3)
    yield "close pills", camera.trial()
    camera = _Camera(belt)
    for at in range(0, 30, 6):
        for gap in 7, 14:
            grid = [
                (part.resize((100, 75)), 150 + n % 3 * (100 + gap), 150 + n // 3 * (75 + gap))
                for n, part in enumerate(parts[at:][:6])
            ]
            camera.shoot(grid, 3)
    yield "close parts", camera.trial()
