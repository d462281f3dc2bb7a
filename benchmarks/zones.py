"""Zones: a car park on other days and after a bump, meter digits, a gate through the night, and their speed."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from benchmarks.bench import Bench, yuv420
from benchmarks.findings import Findings, duration
from benchmarks.measure import over, race
from benchmarks.peers import SHRUNK
from edge import Frame, Gallery
from edge.arrays import Array, Bytes
from edge.objects.adaptive import AdaptiveBackground
from export.evaluation.tables import share, table

States = Mapping[str, str]
Shots = Iterable[tuple[Bytes, States]]

_TAUGHT = "2013-04-15_07_15_01.jpg", "2013-02-22_07_15_01.jpg", "2013-03-09_11_20_06.jpg"
_BUMPS = {"other days": (0, 0), "turned by 3°": (3, 0), "turned by 2°, shifted by 3%": (-2, 30)}
_DIGITS = 5
_LIGHTS = {"by day": (1, 3, False), "at dusk": (0.3, 4, False), "by infrared": (0.7, 6, True)}  # gain, noise, grey


def _taught(bench: Bench, zones: Mapping[str, tuple[float, ...]], shots: Shots) -> Gallery:
    gallery = Gallery.create(Path(tempfile.mkdtemp(dir=bench.scratch), "zones.msgpack"), method="zones")
    gallery.set_zones(zones)
    for number, (frame, states) in enumerate(shots):
        for state in sorted(set(states.values())):
            gallery.add(frame, state, str(number), zones=[zone for zone in states if states[zone] == state])
    return gallery


def _outcomes(gallery: Gallery, shots: Shots) -> list[tuple[bool, bool, bool]]:
    """For each zone of each shot: whether its nearest entry is right, whether it is named, and whether it is wrong."""
    pairs = [
        (seen[zone], states[zone])
        for frame, states in shots
        for seen in [gallery.search(frame).zones]
        for zone in states
    ]
    return [
        (any(match.label == state for match in zone.matches), zone.label == state, zone.label not in (None, state))
        for zone, state in pairs
    ]


def _digits(bench: Bench, half: str) -> Shots:
    """Each photo of the set is one of a frame's digits."""
    photos = bench.photos(half, ["meter-digits"])[:: 1 if bench.quick or half == "queries" else 5]
    order = np.random.default_rng(0).permutation(len(photos)).tolist()
    for start in range(0, len(order) - _DIGITS + 1, _DIGITS):
        frame, states = Image.new("RGB", (640, 480), "grey"), {}
        for place, photo in enumerate(photos[at] for at in order[start : start + _DIGITS]):
            frame.paste(Image.open(str(photo.picture)).resize((80, 120)), (80 + 96 * place, 180))
            states[f"digit{place}"] = photo.name.partition("/")[0]
        yield np.asarray(frame), states


def _gate(bench: Bench, light: str, count: int, seed: int) -> Shots:
    """A drawn gate on a real street, in a simulated light. Infrared is grey, and falls off from the middle."""
    gain, noise, is_grey = _LIGHTS[light]
    random, photos = np.random.default_rng(seed), bench.photos("gallery", ["gardens-point"])
    ground = Image.open(str(photos[len(photos) // 4].picture)).convert("RGB").resize((640, 480))
    y, x = np.mgrid[-1:1:480j, -1:1:640j]
    for state in ["open", "closed"] * count:
        image, right = ground.copy(), 420 if state == "closed" else 265
        bars = [(bar, 240, bar, 370) for bar in np.linspace(240, right, 10).tolist()]
        for line in *bars, (240, 250, right, 250), (240, 360, right, 360):
            ImageDraw.Draw(image).line(line, (225, 225, 220), 5)
        pixels = np.asarray(image, np.float32)
        if is_grey:
            pixels = (pixels @ [0.6, 0.3, 0.1] / (1 + x * x + y * y))[..., None].repeat(3, 2)
        lit = pixels * gain * random.uniform(0.85, 1.15) + random.normal(0, noise, (480, 640, 1))
        yield lit.clip(0, 255).astype(np.uint8), {"gate": state}


def _boxes(gallery: Gallery, size: tuple[int, int]) -> list[tuple[slice, slice]]:
    corners = (np.array(list(gallery.zones.values())) * size).astype(int)
    lows, highs = corners.min(1).tolist(), corners.max(1).tolist()
    return [(slice(top, bottom), slice(left, right)) for (left, top), (right, bottom) in zip(lows, highs, strict=True)]


def _peer_outcomes(
    embeddings: Mapping[str, Array], truth: Mapping[str, States], taught: str, asked: list[str]
) -> list[tuple[bool, bool, bool]]:
    """Ridge regression on MobileNet's embedding of each bay's box. It never answers unknown."""
    signs = {name: np.where(np.array(list(truth[name].values())) == "taken", 1.0, -1.0) for name in embeddings}
    fitted = Ridge(alpha=0.1).fit(embeddings[taught], signs[taught])
    right = np.concatenate([fitted.predict(embeddings[name]) * signs[name] > 0 for name in asked]).tolist()
    return [(one, one, not one) for one in right]


def _speeds(bench: Bench, gallery: Gallery, frames: list[Bytes]) -> str:
    """The peer cuts out each bay's box and runs its network. It is spared the warp and the classifier."""
    peer, (height, width) = SHRUNK["MobileNet 96"](str(bench.model)), frames[0].shape[:2]
    boxes = _boxes(gallery, (width, height))
    planar = [Frame.from_yuv420(yuv420(frame), width, height) for frame in frames]
    one_changed, stream = frames[0].copy(), AdaptiveBackground()
    one_changed[boxes[0]] = 255 - one_changed[boxes[0]]
    calls = {
        "from RGB": over(gallery.search, frames),
        "from YUV420": over(gallery.search, planar),
        "in a stream, one bay changing": over(lambda f: gallery.search(f, adaptive=stream), [frames[0], one_changed]),
        "MobileNet at 96 pixels": over(lambda frame: [peer.describe(frame[box]) for box in boxes], frames),
    }
    seconds = race(calls, bench.rounds(15))
    rows = (
        [name, duration(time), f"{seconds['MobileNet at 96 pixels'] / time:.1f}×"] for name, time in seconds.items()
    )
    return table([f"{len(boxes)} bays of a {width}×{height} frame", "time", "against MobileNet"], rows)


def run(bench: Bench) -> Findings:
    truth = json.loads((bench.data / "parking/truth.json").read_text())
    images = {name: Image.open(bench.data / "parking/frames" / name).convert("RGB") for name in truth["frames"]}
    outcomes: dict[str, list[tuple[bool, bool, bool]]] = {}
    peer, embeddings = SHRUNK["MobileNet 96"](str(bench.model)), dict[str, Array]()
    for taught in _TAUGHT[: bench.rounds(3)]:
        park = _taught(bench, truth["zones"], [(np.asarray(images[taught]), truth["frames"][taught])])
        asked = [name for name in images if name[:10] != taught[:10]][:: 10 if bench.quick else 1]
        for case, (turn, shift) in _BUMPS.items():
            moved = (
                images[name].rotate(turn, Image.Resampling.BILINEAR, translate=(shift, shift // 2)) for name in asked
            )
            shots = ((np.asarray(image), truth["frames"][name]) for name, image in zip(asked, moved, strict=True))
            outcomes.setdefault(f"40 bays taught from one frame: {case}", []).extend(_outcomes(park, shots))
        for name in {taught, *asked} - embeddings.keys():
            pixels = np.asarray(images[name])
            embeddings[name] = normalize([peer.describe(pixels[box]) for box in _boxes(park, images[name].size)])
        by_peer = _peer_outcomes(embeddings, truth["frames"], taught, asked)
        outcomes.setdefault("the same bays on other days, by MobileNet 96 with ridge regression", []).extend(by_peer)
    places = {f"digit{n}": (0.125 + 0.15 * n, 0.375, 0.25 + 0.15 * n, 0.625) for n in range(_DIGITS)}
    meter = _taught(bench, places, _digits(bench, "gallery"))
    outcomes["digits of other meters, five photos each"] = _outcomes(meter, _digits(bench, "queries"))
    for lights in ["by day"], list(_LIGHTS):
        shots = (shot for light in lights for shot in _gate(bench, light, 3 // len(lights), 0))
        gate = _taught(bench, {"gate": (0.35, 0.47, 0.69, 0.8)}, shots)
        for light in list(_LIGHTS)[len(lights) > 1 :]:
            case = f"a simulated gate taught {'in each light' if lights[1:] else 'by day'}: {light}"
            outcomes[case] = _outcomes(gate, _gate(bench, light, bench.rounds(10), 1))
    rows = ([case, *map(share, np.mean(found, 0))] for case, found in outcomes.items())
    frames = [np.asarray(image) for image in list(images.values())[::4]]
    return Findings([table(["", "nearest is right", "named", "wrong"], rows), _speeds(bench, park, frames)])
