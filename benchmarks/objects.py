"""A VGA frame with three objects, each found and named, against MOG2, morphology and components, which name nothing."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, yuv420
from benchmarks.clips import mog2
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.measure import over, race
from edge import Frame, Gallery, Result
from edge.arrays import Bytes
from edge.errors import EdgeError
from edge.objects.adaptive import AdaptiveBackground
from export.evaluation.tables import table

_PART = (140, 105)
_FRAMES_A_SECOND = 30


def run(bench: Bench) -> Findings:
    random, photos = np.random.default_rng(0), bench.photos("gallery", ["ukbench"])
    ground = Image.open(str(bench.photos("gallery", ["gardens-point"])[0].picture)).convert("RGB").resize((640, 480))
    parts = [Image.open(str(photo.picture)).resize(_PART) for photo in photos[:: len(photos) // 5][:5]]

    def shot(things: list[Image.Image], jolt: float = 0) -> Bytes:
        frame = ground.copy()
        for lane, thing in enumerate(things):
            frame.paste(thing, (30 + 200 * lane + int(random.integers(30)), int(random.integers(30, 340))))
        noisy = np.asarray(frame.rotate(jolt, Image.Resampling.BICUBIC)) + random.normal(0, 2, (480, 640, 1))
        return noisy.clip(0, 255).astype(np.uint8)

    gallery, empty, peer = Gallery.create(bench.scratch / "three.msgpack"), shot([]), mog2(learning_rate=1e-6)
    gallery.add(empty, background=True)
    for number, part in enumerate(parts * 3):
        gallery.add(shot([part]), f"part{number % 5}", f"{number}.jpg")
    frames, bumped = ([shot((parts * 2)[n % 5 :][:3], jolt) for n in range(16)] for jolt in (0, 3))
    peer(empty)

    def watching() -> Callable[[Frame | Bytes], Result]:
        adaptive = AdaptiveBackground()

        def see(frame: Frame | Bytes) -> Result:
            adaptive.advance(1 / _FRAMES_A_SECOND)
            return gallery.search(frame, adaptive=adaptive)

        return see

    right = sum(thing.known for frame in frames for thing in gallery.search(frame).objects) / (3 * len(frames))
    if any(len(gallery.search(frame).objects) < 3 for frame in frames):
        raise EdgeError("A frame's three objects were not all found, so its time would flatter us.")
    confetti = empty.copy()
    for x, y in np.ndindex(20, 15):
        confetti[32 * y + 8 :, 32 * x + 8 :][:14, :14] = random.choice([0, 255], 3)
    planar = [Frame.from_yuv420(yuv420(frame), 640, 480) for frame in frames]
    calls = {
        "three objects, from RGB": over(watching(), frames),
        "three objects, from YUV420": over(watching(), planar),
        "three objects, the camera turned by 3°": over(watching(), bumped),
        "the empty scene": over(watching(), [empty]),
        "300 pieces of confetti": over(watching(), [confetti]),
        "a covered lens": over(watching(), [empty // 32]),
        "MOG2, three objects": over(peer, frames),
    }
    seconds = race(calls, bench.rounds(15))
    goals = [
        Goal(
            f"MOG2's time over ours, {kind}",
            seconds["MOG2, three objects"] / seconds[f"three objects, from {kind}"],
            floor=12,
            target=20,
        )
        for kind in ("RGB", "YUV420")
    ]
    rows = ([name, duration(time)] for name, time in seconds.items())
    return Findings(
        [
            table([f"640×480, {len(gallery)} entries", "a frame"], rows),
            goals_table([*goals, Goal("objects known", right, "{:.0%}")]),
        ]
    )
