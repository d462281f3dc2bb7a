"""The command-line options that describe a source, which `watch` and `add` share."""

import argparse
import dataclasses

from edge.cli.command import size_of, typed, whole_number
from edge.sources.capture import FORMATS, MAINS_HZ, MATRICES, RANGES, Exposure, Source

_SIZE = typed(size_of, "a width and height such as 640x480")
_EXPOSURE = typed(lambda text: Exposure(*map(float, text.split(","))), "four numbers such as 8000,2,1.8,1.6")


def add_source_options(parser: argparse.ArgumentParser, required: bool, more: str = "") -> None:
    option = parser.add_argument_group("source").add_argument
    kinds = f"picamera, /dev/video0, a video, a folder, a URL, or - for a pipe{more}"
    option("--source", dest="where", metavar="SRC", required=required, help=kinds)
    option("--format", choices=FORMATS, help="of a pipe or file (default: told from its first bytes)")
    option("--size", type=_SIZE, metavar="WxH", help="of raw frames, or to ask of a camera")
    option("--row-bytes", type=whole_number(1), metavar="N", help="length of a raw frame's padded rows")
    option("--range", choices=RANGES, help="of raw frames: rpicam-vid's full, ffmpeg's limited (default: a guess)")
    option("--matrix", choices=MATRICES, default=Source.matrix, help="of raw and y4m frames (default: %(default)s)")
    option("--every-frame", action="store_true", help="take all of a live source's frames, not the newest")
    option("--fps", type=float, metavar="N", help="take at most N frames a second")
    waiting = "how long to wait for a frame, or for a lost camera (default: %(default)s)"
    option("--timeout", type=float, default=Source.timeout, metavar="SECONDS", help=waiting)
    option = parser.add_argument_group("Raspberry Pi camera (add stores these in the gallery)").add_argument
    option("--lock-exposure", action="store_true", help="let exposure, white balance and focus settle, then hold them")
    option("--exposure", type=_EXPOSURE, metavar="US,GAIN,RED,BLUE", help="what --lock-exposure printed")
    option("--focus", type=float, metavar="DIOPTRES", help="1 over the distance in metres (default: autofocus)")
    option("--flicker", type=int, choices=MAINS_HZ, help="the mains frequency, against bands under electric light")
    option("--auto-exposure", action="store_true", help="leave out the gallery's stored exposure and focus")


def source_of(arguments: argparse.Namespace) -> Source:
    return Source(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Source)})
