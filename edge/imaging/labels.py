"""Which labels a gallery may take, so that no two of them pass for each other in print."""

import re
from collections.abc import Iterable

from edge.errors import UsageError
from edge.imaging.folders import label_of
from edge.results import UNKNOWN

_RESERVED = (UNKNOWN, "(nothing there)")  # the commands print these in the place of a label
_BLANKS = r"[\s\u200b\u2060\ufeff]+"  # with those of no width, which come along when text is pasted


def _trimmed(label: str) -> str:
    return "/".join(re.sub(f"^{_BLANKS}|{_BLANKS}$", "", part) for part in label.split("/"))


class Labels:
    """The labels of some names, which new names must agree with. Those that are there already are never refused."""

    def __init__(self, names: Iterable[str]) -> None:
        self._taken = set(filter(None, map(label_of, names)))
        self._spellings = {_trimmed(label).casefold(): label for label in sorted(self._taken)}

    def admitted(self, name: str) -> str:
        """A new entry's name, without outer spaces in its label. Raises UsageError if the label would mislead."""
        label, slash, rest = name.rpartition("/")
        if not slash or label in self._taken:
            return name
        wanted = _trimmed(label)
        if not wanted.strip("/"):
            raise UsageError(f"A label cannot be blank, as that of {name!r} is.")
        if wanted.casefold() in _RESERVED:
            raise UsageError(f"{wanted} cannot be a label, because answers use it when they have none.")
        spelling = wanted if wanted in self._taken else self._spellings.setdefault(wanted.casefold(), wanted)
        if _trimmed(spelling) != wanted:
            raise UsageError(
                f"The labels {wanted} and {spelling} differ only in case. Use {spelling}, or another name."
            )
        self._taken.add(spelling)
        return f"{spelling}/{rest}"
