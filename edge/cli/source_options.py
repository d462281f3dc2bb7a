"""The command-line options that describe a source, which `watch` and `add` share."""

import argparse
import dataclasses
import re

from edge.cli.command import whole_number
from edge.imaging.frame import Size
from edge.sources.capture import FORMATS, MAINS_HZ, MATRICES, RANGES, Exposure, Source


def _size(text: str) -> Size:
    if found := re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"expected a width and height such as 640x480, not {text!r}")


def _exposure(text: str) -> Exposure:
    try:
        return Exposure(*map(float, text.split(",")))
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(f"expected four numbers such as 8000,2,1.8,1.6, not {text!r}") from None


def add_source_options(parser: argparse.ArgumentParser, required: bool, more: str = "") -> None:
    option = parser.add_argument_group("source").add_argument
    option(
        "--source",
        dest="where",
        metavar="SRC",
        required=required,
        help=f"picamera, /dev/video0, a video, a folder, a URL, or - for a pipe{more}",
    )
    option("--format", choices=FORMATS, help="of a pipe or file (default: told from its first bytes)")
    option("--size", type=_size, metavar="WxH", help="of raw frames, or to ask of a camera")
    option("--row-bytes", type=whole_number(1), metavar="N", help="length of a raw frame's padded rows")
    option("--range", choices=RANGES, help="of raw frames: rpicam-vid's full, ffmpeg's limited (default: a guess)")
    option("--matrix", choices=MATRICES, default=Source.matrix, help="of raw and y4m frames (default: %(default)s)")
    option("--every-frame", action="store_true", help="take all of a live source's frames, not the newest")
    option("--fps", type=float, metavar="N", help="take at most N frames a second")
    option(
        "--timeout",
        type=float,
        default=Source.timeout,
        metavar="SECONDS",
        help="how long to wait for a frame, or for a lost camera (default: %(default)s)",
    )
    option = parser.add_argument_group("Raspberry Pi camera (add stores these in the gallery)").add_argument
    option("--lock-exposure", action="store_true", help="let exposure, white balance and focus settle, then hold them")
    option("--exposure", type=_exposure, metavar="US,GAIN,RED,BLUE", help="what --lock-exposure printed")
    option("--focus", type=float, metavar="DIOPTRES", help="1 over the distance in metres (default: autofocus)")
    option("--flicker", type=int, choices=MAINS_HZ, help="the mains frequency, against bands under electric light")
    option("--auto-exposure", action="store_true", help="leave out the gallery's stored exposure and focus")


def source_of(arguments: argparse.Namespace) -> Source:
    return Source(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Source)})
