"""Finding the photos in folders, and naming them. docs/pictures.md gives the rules."""

import itertools
import os
import re
import stat
import unicodedata
import warnings
from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from edge.errors import EdgeError, OnError, PictureError, UsageError
from edge.imaging.images import Picture

ENDINGS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif", ".hif", ".avif"),
)

_RAW = "3fr arw cr2 cr3 crw dcr dng erf gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
_UNSUPPORTED = {
    ".jxl": "JPEG XL",
    **dict.fromkeys([".jp2", ".j2k", ".jpf", ".jpx"], "JPEG 2000"),
    **dict.fromkeys([f".{ending}" for ending in _RAW.split()], "camera RAW"),
}

# Where systems keep previews, deleted files and old versions. Names that start with a dot are left out too.
_LITTER = frozenset(
    [
        *("__macosx", "network trash folder", "temporary items"),  # macOS
        *("$recycle.bin", "recycler", "system volume information"),  # Windows
        *("@eadir", "#recycle", "#snapshot", "@sharesnap", "@tmp"),  # Synology
        *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
        "lost+found",
    ]
)


class LeftOutWarning(UserWarning):
    """A folder holds pictures in a format that is not read. Commands print it as one line."""


class Found(NamedTuple):
    name: str
    path: str


class Photo(NamedTuple):
    """A picture, and the name that it is to have in a gallery."""

    name: str
    picture: Picture


class CameraPhoto(Photo):
    """One that is a frame of a source or a video."""


OTHER = "(other)"
"""The label of things that must stay unknown. C has it as EVQ_OTHER."""


def label_of(name: str) -> str | None:
    """The folder part of a name."""
    return name.rpartition("/")[0] or None


def label_counts(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(filter(None, map(label_of, names))))


def free_name(name: str, taken: Container[str]) -> str:
    """name or, if that is taken, the first of `stem (2).jpg`, `stem (3).jpg` and so on that is not."""
    stem, ending = os.path.splitext(name)
    choices = itertools.chain([name], (f"{stem} ({number}){ending}" for number in itertools.count(2)))
    return next(choice for choice in choices if choice not in taken)


def in_counting_order(name: str) -> list[str | int]:
    """A sorting key that puts 9.jpg before 10.jpg."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def name_of(text: str) -> str:
    """A file's name, or a typed one, as galleries store it: accents composed, bytes not UTF-8 as `\\xe9`."""
    return unicodedata.normalize("NFC", text.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def entry_name(label: str | None, name: str) -> str:
    """The name that gives a picture this label. With no label, the name's own folder part is its label."""
    if label == "":
        raise UsageError("A label cannot be empty.")
    return name_of(name if label is None else f"{label}/{name.rpartition('/')[2]}")


def find_photos(
    sources: Sequence[str | os.PathLike[str]],
    on_error: OnError,
    stored: Iterable[str] | None = None,
) -> list[Found]:
    """The photos in files and folders, with names that differ, in an order that does not depend on the system.

    A missing source, or a folder with no photo, raises EdgeError. A subfolder that cannot be read goes to
    on_error. A photo that several sources hold is listed once, under the first.
    Pictures in formats that are not read are counted in a LeftOutWarning.
    stored: the names in a gallery that these photos join. A folder then gives the names that it gave before.
    """
    paths = [os.fspath(source) for source in sources]
    leads = dict.fromkeys(paths, len(paths) > 1) if stored is None else _leads(paths, set(stored))
    found: dict[tuple[str, str], Found] = {}
    for source, led in leads.items():
        left_out: Counter[str] = Counter()
        try:
            photos = _photos_in(source, led, on_error, left_out)
        except FileNotFoundError:
            raise EdgeError(f"{source} does not exist.") from None
        except OSError as error:
            raise EdgeError(f"{source} cannot be read: {error.strerror}.") from None
        counts = " and ".join(f"{count:,} {kind} file{'s' * (count != 1)}" for kind, count in sorted(left_out.items()))
        if left_out and not photos:
            raise EdgeError(f"{source} holds only {counts}, which cannot be read. Convert them to JPEG.")
        if left_out:
            warnings.warn(f"Left out {counts} in {source}. Convert them to JPEG to use them.", LeftOutWarning, 1)
        if not photos:
            kinds = "JPEG, PNG, WebP, TIFF, BMP, GIF, PPM, HEIC or AVIF"
            raise EdgeError(f"{source} holds no photos ({kinds}). A video must be given by its own name.")
        for photo, place in photos:
            found.setdefault((place, os.path.basename(photo.path)), photo)
    return list(_numbered(list(found.values())))


def _leads(sources: list[str], stored: set[str]) -> dict[str, bool]:
    """Whether each source's own name leads its photos' names. Those that the gallery knows come first."""
    known, new, unclaimed = {}, {}, set(stored)
    for source in sources:
        names = {photo.name for photo in find_photos([source], lambda _: None)}
        led = {f"{_own_name(source)}/{name}" for name in names}
        alone, among_several = names & unclaimed, led & unclaimed
        if alone or among_several:
            known[source] = len(among_several) >= len(alone)
            unclaimed -= among_several if known[source] else alone
        else:
            new[source] = names
    # `build pets.msgpack cats` adds the label cats.
    return known | {source: len(new) > 1 or not any(map(label_of, names)) for source, names in new.items()}


def _own_name(source: str) -> str:
    return name_of(os.path.basename(os.path.abspath(source)))


def _photos_in(source: str, led: bool, on_error: OnError, left_out: Counter[str]) -> list[tuple[Found, str]]:
    """Each photo of one source with the real path of its folder.

    led: by the source's own name. left_out: counts the pictures of each format that is not read.
    """
    own_name = _own_name(source)
    if not stat.S_ISDIR(os.stat(source).st_mode):
        return [(Found(own_name, source), os.path.realpath(os.path.dirname(source)))]
    photos, seen = [], set()
    waiting = deque([(source, f"{own_name}/" if led and own_name else "", os.path.realpath(source))])
    while waiting:
        folder, prefix, place = waiting.popleft()
        if place in seen:
            continue
        seen.add(place)
        try:
            entries = _entries(folder)
        except OSError as error:
            if folder == source:
                raise
            on_error(EdgeError(f"{folder} cannot be read: {error.strerror}."))
            continue
        for entry in entries:
            name = prefix + name_of(entry.name)
            if entry.is_dir(follow_symlinks=False):
                waiting.appendleft((entry.path, f"{name}/", os.path.join(place, entry.name)))
            elif entry.is_symlink() and os.path.isdir(entry.path):
                # Links wait until last, so that a folder keeps its own name. One that leads upwards is a loop.
                target = os.path.realpath(entry.path)
                above = (os.path.commonpath([target, inner]) for inner in (place, os.path.realpath(source)))
                if target not in above:
                    waiting.append((entry.path, f"{name}/", target))
            elif entry.name.lower().endswith(ENDINGS) and _is_file(entry, on_error):
                photos.append((Found(name, entry.path), place))
            elif kind := _UNSUPPORTED.get(os.path.splitext(entry.name)[1].lower()):
                left_out[kind] += 1
    return sorted(photos)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _LITTER]
    return sorted(kept, key=lambda entry: entry.name)


def _is_file(entry: os.DirEntry[str], on_error: OnError) -> bool:
    try:
        return entry.is_file(follow_symlinks=False) or stat.S_ISREG(entry.stat().st_mode)
    except OSError as error:
        on_error(PictureError(f"{entry.path} is a link that cannot be followed: {error.strerror}."))
        return False


def _numbered(photos: list[Found]) -> Iterator[Found]:
    """The photos, with `a (2).jpg` for the second `a.jpg`. No photo loses a name that only it has."""
    taken = {photo.name for photo in photos}
    given: set[str] = set()
    for name, path in photos:
        if name in given:
            name = free_name(name, taken)
            taken.add(name)
        given.add(name)
        yield Found(name, path)
