"""Check every byte of a gallery, and describe it.

example:
  edge-query info shelf.msgpack
  edge-query info shelf.msgpack --names
"""

import argparse
from collections.abc import Mapping
from typing import Any

from edge.cli.command import print_json, printable
from edge.gallery import Gallery

_TITLES = {
    "bytes": "file, bytes",
    "model_bytes": "model, bytes",
    "code_bytes": "an image's code, bytes",
    "left_out": "right when left out",
    "mean_size": "mean codebook size in use",
    "multiplications_per_block": "nominal multiplications a block",
    "multiplications_per_query": "multiplications executed a query",
}
_MOST_LABELS = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("--names", action="store_true", help="list every entry's name too")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _fared(label: str, found: Mapping[str, Any]) -> str:
    mistake = f" ({found['times']} taken for {found['taken_for']})" if found["times"] else ""
    return f"{label} {found['right']} of {found['tested']}{mistake}"


def _text(key: str, value: Any) -> str:
    if key == "camera" and isinstance(value, dict):
        return " ".join(f"--{option} {_text(option, setting)}" for option, setting in value.items())
    if key == "weights":
        return ", ".join(f"{name} {share:.0%}" for name, share in value.items())
    if key == "left_out":
        tested = [(label, found) for label, found in value.items() if found["tested"]]
        worst = sorted(tested, key=lambda one: one[1]["right"] / one[1]["tested"])
        return ", ".join([_fared(*one) for one in worst[:_MOST_LABELS]] + ["..."] * (len(worst) > _MOST_LABELS))
    if key == "advice":
        return " ".join(value[:_MOST_LABELS])
    if isinstance(value, dict):
        shown = [f"{name} ({count:,})" for name, count in list(value.items())[:_MOST_LABELS]]
        return ", ".join(shown + ["..."] * (len(value) > _MOST_LABELS))
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if type(value) is int else str(value)


def describe(info: Mapping[str, Any]) -> str:
    """A gallery's figures as a table for people."""
    rows = {_TITLES.get(key, key.replace("_", " ")): _text(key, v) for key, v in info.items() if v not in (None, {})}
    rows = {title: text for title, text in rows.items() if text}
    width = max(map(len, rows))
    return "\n".join(f"{title:{width}}  {printable(text)}" for title, text in rows.items())


def run(arguments: argparse.Namespace) -> int:
    gallery = Gallery.open(arguments.gallery)
    info, names = gallery.info(), list(gallery.names) if arguments.names else []
    if arguments.json:
        print_json(info | {"names": names} if arguments.names else info)
    else:
        print(describe(info), *map(printable, names), sep="\n")
    return 0
