"""Teach pictures to a gallery. One that does not exist is started on the built-in general model.

example:
  edge-query add parts.msgpack --background empty-belt.jpg
  edge-query add parts.msgpack --label nut nut-*.jpg
  edge-query add parts.msgpack --label bolt --source picamera --frames 5
  edge-query add cards.msgpack --method keypoints --label dragon dragon.jpg
"""

import argparse
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from edge.cli.command import Failures, Once, add_crop, printable, say, share_argument, whole_number
from edge.cli.source_options import add_source_options, source_of
from edge.errors import UsageError, stop
from edge.gallery import Gallery
from edge.imaging.folders import OTHER, Found, Photo, entry_name, find_photos
from edge.imaging.frame import Crop
from edge.jobs import STARTED_BY
from edge.methods.signature_backbone import Backbone
from edge.recognition.confidence import Acceptance
from edge.sources.capture import Source, SourceError, is_video
from edge.sources.videos import with_frames
from edge.teaching.editing import store_acceptance, store_strictness
from edge.teaching.enrolment import enrol


def configure(parser: argparse.ArgumentParser) -> None:
    option, what = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    option("gallery", metavar="GALLERY")
    option("images", metavar="IMAGE", nargs="*", help="a picture, a folder of them, or a video")
    what("--label", action=Once, metavar="NAME", help="what they show (default: a folder's subfolders)")
    what("--other", dest="label", action="store_const", const=OTHER, help='"not this": things that must stay unknown')
    what("--background", action="store_true", help="they show a fixed camera's empty scene, in which things may pass")
    option("--zone", action="append", default=[], metavar="NAME", help="a zone that is in this state")
    option("--at", metavar="X,Y", help="a point on the object to teach (default: the largest whole one)")
    option(
        "--method",
        choices=STARTED_BY,
        help="a new gallery's: keypoints finds printed things in clutter; detector counts things that are marked in "
        "YOLO's format; inspect checks parts (default: signature)",
    )
    add_crop(parser, "a new gallery's region of interest")
    frames = "take N frames that differ from --source (default: 1 if it is live, else all)"
    option("--frames", type=whole_number(1), metavar="N", help=frames)
    option("--min-confidence", type=share_argument, metavar="P", help="store the least confidence that counts as known")
    option("--strictness", type=float, metavar="X", help="for inspect: store a factor on every anomaly (default: 1)")
    option("--backbone", metavar="MODEL.onnx", help="an image-embedding model that the gallery keeps and runs")
    add_source_options(parser, required=False, more="; watch for what a running watch sees")


def _empty_scenes(found: Iterable[Found], crop: Crop | None, failures: Failures) -> Iterator[Photo]:
    for name, path in found:
        if not is_video(path):
            yield Photo(name, path)
            continue
        from edge.sources.selection import empty_scene_of

        try:
            yield empty_scene_of(Source(path), failures, say, crop)
        except SourceError as error:
            failures(error)


def _photos(arguments: argparse.Namespace, failures: Failures, stack: ExitStack) -> Iterator[Photo]:
    if bool(arguments.images) == (arguments.where is not None):
        raise UsageError("edge-query add: give either pictures to teach or --source. See edge-query add --help.")
    if arguments.images and (arguments.frames or source_of(arguments) != Source(arguments.where)):
        raise UsageError("edge-query add: --frames, --fps and the like go with --source. See edge-query add --help.")
    has_frames = not arguments.images or any(map(is_video, arguments.images))
    gallery = Gallery.open(arguments.gallery) if has_frames and os.path.exists(arguments.gallery) else None
    crop = arguments.crop if gallery is None else gallery.crop
    if arguments.background and arguments.images:
        return _empty_scenes(find_photos(arguments.images, failures), crop, failures)
    against = None if gallery is None or arguments.background else gallery.stored
    if arguments.images:
        return with_frames(find_photos(arguments.images, failures), crop, failures, against=against)
    from edge.sources.selection import distinct_frames, empty_scene_of
    from edge.sources.stored_camera import teaching_from

    source = stack.enter_context(teaching_from(source_of(arguments), arguments.gallery, say))
    if arguments.background and not arguments.frames:
        return iter([empty_scene_of(source, failures, say, crop, arguments.gallery)])
    return distinct_frames(source, failures, say, crop, arguments.frames, arguments.gallery, against)


def run(arguments: argparse.Namespace) -> int:
    least, failures = arguments.min_confidence, Failures()
    backbone = None if arguments.backbone is None else Backbone.read(arguments.backbone)
    start: dict[str, Any] = {"crop": arguments.crop, "method": arguments.method, "backbone": backbone}
    teaches = arguments.images or arguments.where is not None or arguments.label is not None or arguments.background
    if teaches or (least is None and backbone is None and arguments.strictness is None):
        label, background = arguments.label, arguments.background
        lesson = {"label": label, "background": background, "at": arguments.at, "zones": arguments.zone}
        with ExitStack() as stack:
            photos = (one._replace(name=entry_name(label, one.name)) for one in _photos(arguments, failures, stack))
            names, warnings = enrol(arguments.gallery, photos, failures, **start, **lesson)[1]
        for name in names:
            print(printable(f"added {name}{' as the empty scene' * background}"))
        for warning in warnings:
            say(warning)
    elif backbone:
        enrol(arguments.gallery, [], stop, **start)
    for note in backbone.notes if backbone else ():
        say(note)
    if least is not None:
        store_acceptance(arguments.gallery, Acceptance(min_confidence=least))
        say(f"{arguments.gallery} now names a thing from a confidence of {least:g}.")
    if arguments.strictness is not None:
        rejected = store_strictness(arguments.gallery, arguments.strictness).info().get("taught_rejected", 0)
        say(f"At that strictness, {arguments.gallery} would reject {rejected:.0%} of its good parts if they were new.")
    return failures.status
