"""Forget entries, by name or by label. If one of them is absent, none is removed.

example:
  edge-query remove parts.msgpack nut/nut-3.jpg
  edge-query remove parts.msgpack --label nut
"""

import argparse

from edge.cli.command import Once, printable
from edge.gallery import Gallery
from edge.imaging.folders import label_of
from edge.teaching.editing import remove


def add_entries(parser: argparse.ArgumentParser) -> None:
    """The arguments that choose entries of a gallery."""
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("names", metavar="NAME", nargs="*", help="as search and info --names print it")
    parser.add_argument("--label", action=Once, metavar="NAME", help="every entry with this label")


def configure(parser: argparse.ArgumentParser) -> None:
    add_entries(parser)
    parser.add_argument("--background", action="store_true", help="the empty scene")


def _as_stored(path: str, typed: str) -> str:
    """A name or label whose control characters were printed as escapes, with the characters themselves."""
    if "\\" not in typed:
        return typed
    texts = {text for name in Gallery.open(path).names for text in (name, label_of(name) or name)}
    return typed if typed in texts else min((text for text in texts if printable(text) == typed), default=typed)


def chosen_entries(arguments: argparse.Namespace) -> tuple[list[str], str | None]:
    """The names and the label that were typed, as the gallery stores them."""
    path, label = arguments.gallery, arguments.label
    return [_as_stored(path, name) for name in arguments.names], label and _as_stored(path, label)


def run(arguments: argparse.Namespace) -> int:
    _, removed = remove(arguments.gallery, *chosen_entries(arguments), arguments.background)
    for name in removed + ["the empty scene"] * arguments.background:
        print(printable(f"removed {name}"))
    return 0
