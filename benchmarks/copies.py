"""`duplicates` on real photos: the share of each kind of copy that it finds, and what it wrongly groups."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from benchmarks.alterations import COPIES, ICON_LETTERS, as_jpeg, icon, invoice, with_part
from benchmarks.bench import SETS, Bench, spread
from benchmarks.findings import Findings, Goal, goals_table
from edge.duplicates.groups import find_copies
from edge.errors import stop


def _false(files: Iterable[bytes]) -> int:
    """How many of these different pictures are put in groups."""
    return sum(map(len, find_copies(list(files), stop)))


def _recall(bench: Bench) -> Iterator[Goal]:
    """Each kind in turn, among the originals. The constants were chosen on query photos, which are not here."""
    photos = [photo for name in SETS for photo in spread(bench.photos("gallery", [name]), 3 if bench.quick else 40)]
    originals = [Path(str(photo.picture)).read_bytes() for photo in photos]
    count, false, found = len(originals), 0, {}
    for kind, alter in COPIES.items():
        copies = [as_jpeg(alter(Image.open(io.BytesIO(file)).convert("RGB"))) for file in originals]
        sources = [{copy.position % count for copy in group} for group in find_copies(originals + copies, stop)]
        false += sum(len(group) > 1 for group in sources)
        found[kind] = sum(len(group) == 1 for group in sources) / count
    hardest = min(found, key=found.__getitem__)
    yield Goal(f"found, of the hardest of {len(found)} kinds of copy ({hardest})", found[hardest], "{:.1%}", 0.9)
    yield Goal("false groups among those", false, "{}", 0, at_most=True)


def _look_alikes(bench: Bench) -> Iterator[Goal]:
    sets = [name for name in (*SETS, "lego") if (bench.data / name).is_dir()]
    photos = [photo for half in ("gallery", "queries") for photo in bench.photos(half, sets)]
    count = 4 if bench.quick else 40
    scene = Image.fromarray(bench.frames[0])
    different = {
        "photos of the sets": list(dict.fromkeys(Path(str(photo.picture)).read_bytes() for photo in photos)),
        "invoices that differ in a digit or two": [as_jpeg(invoice(1, f"1{n:02}.50")) for n in range(count)],
        "frames that differ in an 8-pixel part": [as_jpeg(with_part(scene, n)) for n in range(count)],
        "32-pixel icons that differ in a letter": [as_jpeg(icon(n)) for n in range(len(ICON_LETTERS))],
    }
    for what, files in different.items():
        yield Goal(f"grouped, of {len(files):,} {what}", _false(files), "{}", 0, at_most=True)


def run(bench: Bench) -> Findings:
    return Findings([goals_table([*_recall(bench), *_look_alikes(bench)])])
