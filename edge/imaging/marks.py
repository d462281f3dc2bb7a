"""Marks on a picture, and reading them in YOLO's format, as labelling tools export it."""

import functools
import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from edge.errors import EdgeError, PictureError, UsageError, explained

_NAME_FILES = "classes.txt", "data.yaml", "data.yml", "dataset.yaml", "obj.names", "_darknet.labels"
_MOST_BYTES = 16 << 20
_ROUNDING = 1e-3  # by which a tool's fractions may lie outside the picture

# A scalar of YAML: in either kind of quotes, or else up to what ends it.
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"\\]|\\.)*\""""
_FLOW_ITEM = re.compile(rf"\s*(?:['\"]?(\d+)['\"]?\s*:\s*)?({_QUOTED}|[^,\]}}]*?)\s*([,\]}}])")
_BLOCK_ITEM = re.compile(rf"\s*(?:-|['\"]?(\d+)['\"]?\s*:)\s+({_QUOTED}|.+?)\s*")


class Mark(NamedTuple):
    """A thing's label, centre and size, in fractions of the upright, uncropped picture."""

    label: str
    x: float
    y: float
    width: float
    height: float


def _is_inside(x: float, y: float, width: float, height: float) -> bool:
    return min(width, height) > 0 and all(-_ROUNDING <= value <= 1 + _ROUNDING for value in (x, y, width, height))


def checked_marks(marks: Iterable[Any]) -> list[Mark]:
    """From a program's own values."""
    result = []
    for mark in marks:
        try:
            label, *numbers = mark
            result.append(Mark(label, *map(float, numbers)))
        except (TypeError, ValueError):
            label = None
        if not isinstance(label, str) or not _is_inside(*result[-1][1:]):
            raise UsageError(f"A mark is a label, and its x, y, width and height as fractions, not {mark!r:.80}.")
    return result


def _lines(path: Path) -> list[str]:
    with explained(EdgeError, f"{path} cannot be read"), suppress(UnicodeDecodeError):
        if path.stat().st_size > _MOST_BYTES:
            raise EdgeError(f"{path} is too large for a file of marks: over {_MOST_BYTES >> 20} MB.")
        if "\0" not in (text := path.read_text("utf-8-sig")):
            return text.split("\n")
    raise EdgeError(f"{path} is not UTF-8 text. Save it as that.")


def _unquoted(scalar: str) -> str:
    if scalar.startswith("'"):
        return scalar[1:-1].replace("''", "'")
    if scalar.startswith('"'):
        return scalar[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return scalar


def _yaml_names(path: Path) -> dict[int, str]:
    """The value of `names`, as a list or a mapping, on one line or on several. A device has no YAML library."""
    lines = [re.sub(rf"((?<![^\s\[{{,])(?:{_QUOTED}))|(?:^|\s)#.*", r"\1", line) for line in _lines(path)]
    start = re.search(r"""(?:^|[{,]\s*)["']?names["']?[ \t]*:\s*?(?=[\[{]|$)""", text := "\n".join(lines), re.MULTILINE)
    rest, items = text[start.end() :] if start else "", []
    if rest.lstrip().startswith(("[", "{")):
        rest, end = rest.lstrip()[1:], ","
        while end == "," and (item := _FLOW_ITEM.match(rest)):
            rest, end = rest[item.end() :], item[3]
            items += [item.group(1, 2)] if item[2] else []
    else:
        for line in filter(str.strip, rest.split("\n")):
            if not (item := _BLOCK_ITEM.fullmatch(line)):
                break
            items.append(item.group(1, 2))
    if not items:
        raise EdgeError(f"{path} has no list of names, such as names: [nut, bolt].")
    return {int(number or at): " ".join(_unquoted(name).split()) for at, (number, name) in enumerate(items)}


def _marks_file(picture: Path) -> Path:
    """Beside the picture or, as Ultralytics has it, with `labels` in the place of the last `images` of its path."""
    parts, name = list(picture.absolute().parent.parts), f"{picture.stem}.txt"
    places = [picture.parent, picture.absolute().parent.parent / "labels", picture.parent / "labels"]
    if at := max((at for at, part in enumerate(parts) if part.lower() == "images"), default=0):
        places.insert(1, Path(*parts[:at], "labels", *parts[at + 1 :]))
    for place in places:
        if (place / name).is_file():
            return place / name
    raise PictureError(f"{picture} was not added: it has no {name} of marks. An empty one says that nothing is there.")


def _numbers(line: str) -> tuple[int, float, float, float, float]:
    """The class and the box of a line. Raises ValueError with what is wrong."""
    fields = line.replace(";", " ").split()
    if len(fields) == 1 or fields[0].endswith(","):
        fields = line.replace(",", " ").split()
    if len(fields) < 5 or len(fields) % 2 == 0:
        raise ValueError(f"it has {len(fields)} values, not a class and x, y, width and height")
    try:
        kind, *values = (float(field.replace(",", ".")) for field in fields)
    except ValueError:
        raise ValueError(f"{line.strip()[:60]!r} is not all numbers") from None
    if len(values) > 4:  # an outline, or a turned box
        (left, right), (top, bottom) = ((min(axis), max(axis)) for axis in (values[::2], values[1::2]))
        values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    if not (kind >= 0 and kind.is_integer()):
        raise ValueError(f"its class is {fields[0]}, not a whole number from 0")
    if not _is_inside(*values):
        raise ValueError("its centre and size must be fractions of the picture, from 0 to 1, and the size above 0")
    x, y, width, height = values
    return int(kind), x, y, width, height


class MarkReader:
    """Reads each file of names once. unnamed: whether it has had to take a class's number for its label."""

    def __init__(self) -> None:
        self._names = functools.cache(self._read_names)
        self.unnamed = False

    @staticmethod
    def _read_names(folders: tuple[Path, ...]) -> tuple[Path, dict[int, str]] | None:
        """The nearest file of names, in these folders or up to two above."""
        for up, folder, name in itertools.product(range(3), folders, _NAME_FILES):
            if (path := Path(os.path.normpath(folder / ("../" * up) / name))).is_file():
                if path.suffix in (".yaml", ".yml"):
                    return path, _yaml_names(path)
                return path, dict(enumerate(filter(None, map(str.strip, _lines(path)))))
        return None

    def marks_of(self, picture: str | os.PathLike[str], label: str | None = None) -> list[Mark]:
        """label: for all of them, in the place of their classes' names.

        Raises PictureError if the picture has no file of marks, and EdgeError for a bad one.
        """
        path, marks = _marks_file(Path(picture)), []
        source, names = (None if label else self._names((path.parent, Path(picture).parent))) or (None, {})
        for number, line in enumerate(_lines(path), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            try:
                kind, *box = _numbers(line)
                if source and kind not in names:
                    raise ValueError(f"its class is {kind}, which has no name in {source}")
            except ValueError as error:
                raise EdgeError(f"{path}, line {number}: {error}. Nothing was changed.") from None
            self.unnamed |= not (label or source)
            marks.append(Mark(label or names.get(kind, str(kind)), *box))
        return marks
