"""The time of one `add` as a gallery grows, against MobileNet and a ridge regression on kept embeddings."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from benchmarks.bench import Bench, spread
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.lessons import Lessons
from benchmarks.peers import PEERS
from edge import Gallery
from edge.errors import stop
from edge.imaging.folders import Photo
from edge.imaging.images import to_image
from edge.teaching.enrolment import enrol
from export.evaluation.evaluate import find_queries
from export.evaluation.tables import table
from firmware_sim.cost import milliseconds
from firmware_sim.counting import count_marked
from firmware_sim.emulator import Emulator

_SETS = "wang", "hands"
"""Each gives a gallery of 100 photos. Shape matters in the second, which is the slowest case for the learner."""

_SIZES, _LABELS = (1000, 5000), 50  # of galleries of crops

_WAITING = "wang", "hands", "meter-digits", "steel"
_RUN = 25  # photos that are added to one label in a row, so that even the largest gallery learns again
_COPIES = 5  # of a gallery, each of which is given nine new labels
_ADD = "import os, sys; from edge.cli import main; assert main(sys.argv[1:]) == 0; os.getppid()"


def _taught(bench: Bench, photos: Iterable[Photo]) -> Gallery:
    path = bench.new_path()
    return Gallery(enrol(path, photos, lambda repeated: None)[0], path)


def _crops(bench: Bench, count: int) -> Iterator[Photo]:
    for number, frame in enumerate(bench.views(bench.sized(count))):
        yield Photo(f"label{number % _LABELS}/{number}", to_image(frame, 384))


def _seconds(work: Callable[[Photo], object], photo: Photo) -> float:
    start = time.perf_counter()
    work(photo)
    return time.perf_counter() - start


def _starting_a_label(gallery: Gallery, photo: Photo) -> float:
    return _seconds(lambda one: gallery.add(one.picture, f"new{len(gallery)}"), photo)


def _peer(bench: Bench, gallery: Gallery, photos: Sequence[Photo]) -> Callable[[Photo], object]:
    """It decodes the photo, runs the network, and solves the smaller of the dual and the primal problem."""
    peer = PEERS["MobileNet"](str(bench.model))
    kept = np.array([peer.describe(peer.read(str(one.picture))) for one in photos], np.float32)
    rows = np.resize(kept, (len(gallery), kept.shape[1]))
    truth = np.eye(len(gallery.labels), dtype=np.float32)[np.arange(len(rows)) % len(gallery.labels)]

    def add(photo: Photo) -> object:
        rows[-1] = peer.describe(peer.read(str(photo.picture)))
        centred = rows - rows.mean(0)
        ridge = 0.2 * np.eye(min(rows.shape), dtype=np.float32)
        if len(rows) <= rows.shape[1]:
            return centred.T @ np.linalg.solve(centred @ centred.T + ridge, truth)
        return np.linalg.solve(centred.T @ centred + ridge, centred.T @ truth)

    return add


def _costs(bench: Bench, gallery: Gallery, photos: Sequence[Photo]) -> tuple[float, ...]:
    """The median and the mean of a run under one label, the median of adds that each start a label, and the peer's."""
    theirs, label, pairs = _peer(bench, gallery, photos), next(iter(gallery.labels)), []
    for _ in range(bench.rounds(_COPIES)):
        other = Gallery.open(shutil.copy(str(gallery.path), bench.new_path()))
        pairs += [(_starting_a_label(other, photo), _seconds(theirs, photo)) for photo in photos[: bench.rounds(9)]]
    run = [_seconds(lambda one: gallery.add(one.picture, label), photo) for photo in photos[: bench.rounds(_RUN)]]
    learning, peer = np.median(pairs, 0)
    return float(np.median(run)), float(np.mean(run)), learning, peer


def _seconds_on_a_zero(bench: Bench, gallery: Gallery, photo: Photo) -> float:
    """The whole command for a new label, from the emulator's counts: the middle of its range."""
    emulator, picture = Emulator.of("pi-zero2"), shutil.copy(str(photo.picture), bench.scratch)
    (counts,) = count_marked(emulator, ["-c", _ADD, "add", str(gallery.path), "--label", "new", picture]).steps
    return milliseconds(counts, emulator.board).middle / 1000


def object_add_seconds(bench: Bench) -> float:
    """Each starts a label, and so learns."""
    lego, path = bench.data / "lego", bench.new_path()
    enrol(path, find_queries([lego / "empty"], stop), stop, background=True)
    gallery = Gallery(enrol(path, bench.photos("gallery", ["lego"]), lambda repeated: None)[0], path)
    photos = spread(bench.photos("queries", ["lego"]), bench.rounds(9))
    return float(np.median([_starting_a_label(gallery, photo) for photo in photos]))


def _top1_while_waiting(bench: Bench, name: str) -> list[float]:
    """From 11 photos a label: when the last two of each have been added but not learned, and when they have."""
    lessons, path = Lessons(bench, name, 11, draws=1), bench.new_path()
    for part in slice(9), slice(9, 11):
        enrol(path, [photo for photos in lessons.draws[0] for photo in photos[part]], lambda repeated: None)
    return [lessons.answers(Gallery.open(path).tables.data).right.mean(), lessons.asked("every").right.mean()]


def run(bench: Bench) -> Findings:
    photos = {
        name: (spread(bench.photos("gallery", [name]), 100), spread(bench.photos("queries", [name]), _RUN))
        for name in _SETS
    }
    costs = {f"100 of {name}": _costs(bench, _taught(bench, first), more) for name, (first, more) in photos.items()}
    first, more = photos[_SETS[0]]
    costs |= {f"{count:,}": _costs(bench, _taught(bench, _crops(bench, count)), more) for count in _SIZES}
    rows = (
        [name, *(f"{duration(one)} ({one / peer:.1f}×)" for one in ours), duration(peer)]
        for name, (*ours, peer) in costs.items()
    )
    _, mean, learning, peer = next(iter(costs.values()))
    on_a_zero = _seconds_on_a_zero(bench, _taught(bench, first), more[0])
    waiting, learned = np.mean([_top1_while_waiting(bench, name) for name in _WAITING], 0)
    goals = [
        Goal("one `add` to 100 entries, over the peer", mean / peer, "{:.1f}×", 8, 2, True),
        Goal("the same, under a new label", learning / peer, "{:.1f}×", 8, 2, True),
        Goal("that whole command, estimated for a Zero 2 W", on_a_zero, "{:.1f} s", 5, 2, True),
        Goal(
            "one `add` to 66 objects, under a new label", 1000 * object_add_seconds(bench), "{:.0f} ms", 110, None, True
        ),
        Goal("top-1 from 11 photos a label, while two of each wait to be learned", waiting, "{:.3f}"),
        Goal("the same, once they are learned", learned, "{:.3f}"),
    ]
    titles = ["Entries", f"median of {_RUN} adds to a label", "their mean", "under a new label", "MobileNet with ridge"]
    return Findings([table(titles, rows), goals_table(goals)])
