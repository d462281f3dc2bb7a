"""Add, move, list or remove the zones of a view. Each is taught its own states with add --label STATE --zone NAME.

Zones whose names differ only in a final number are alike, and share what they learn.

example:
  edge-query zone yard.msgpack gate 0.35,0.45,0.7,0.8
  edge-query zone yard.msgpack bay1 0.1,0.6,0.25,0.6,0.22,0.9,0.03,0.9
  edge-query zone yard.msgpack
  edge-query zone yard.msgpack gate --remove
"""

import argparse

from edge.cli.command import print_json, printable, say
from edge.errors import GalleryError, UsageError
from edge.gallery import Gallery
from edge.methods.zones import kind_of, zone_name, zone_of
from edge.recognition.zones import ZoneRecogniser
from edge.teaching.zones import remove_zone, set_zones


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gallery", metavar="GALLERY")
    parser.add_argument("name", metavar="NAME", nargs="?", help="without one, the zones are listed")
    parser.add_argument("corners", metavar="CORNERS", nargs="?", help="L,T,R,B or X1,Y1,…,X4,Y4, as fractions")
    parser.add_argument("--remove", action="store_true", help="forget the zone and the pictures taught from it")
    parser.add_argument("--json", action="store_true", help="list a JSON line for each zone")


def _list(path: str, as_json: bool) -> None:
    if not isinstance(stored := Gallery.open(path).recogniser, ZoneRecogniser):
        raise GalleryError(f"{path} is a gallery without zones.")
    for names, states in stored.kinds():
        for name in names:
            corners, alike = stored.data.method.corners[name], [other for other in names if other != name]
            if as_json:
                print_json({"zone": name, "corners": corners, "alike": alike, "states": states})
            else:
                print(printable(name), ",".join(f"{value:g}" for corner in corners for value in corner))
        if not as_json:
            who = f"The {len(names):,} zones {names[0]} to {names[-1]} are alike, and each" if alike else names[0]
            known = ", ".join(f"{state} ({count:,})" for state, count in states.items())
            say(f"{who} knows {known or 'no state yet'}.")


def _set(path: str, name: str, corners: str) -> None:
    stored = set_zones(path, {name: corners})
    print(printable(f"set {name}"))
    first = next(other for other in stored.data.method.corners if kind_of(other) == kind_of(name))
    if first != name:
        say(f"{name} is like {first}, and they share what they learn.")
    if any(zone_of(entry) == name for entry in stored.names):
        say(f"{name} keeps what it was taught. If it shows another kind of place now, --remove it and draw it again.")


def run(arguments: argparse.Namespace) -> int:
    path, name = arguments.gallery, arguments.name
    if name is None and not arguments.remove:
        _list(path, arguments.json)
    elif name is None or arguments.remove == (arguments.corners is not None):
        raise UsageError("edge-query zone: give a NAME with its corners or with --remove. See edge-query zone --help.")
    elif arguments.remove:
        for gone in name, *remove_zone(path, name)[1]:
            print(printable(f"removed {gone}"))
    else:
        _set(path, zone_name(name), arguments.corners)
    return 0
