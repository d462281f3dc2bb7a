"""`edge-query search` with a microcontroller in the place of the host's kernels. The host still decodes each file."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from edge.cli import search
from edge.cli.command import Failures, print_json
from edge.errors import EdgeError, PictureError, UsageError
from edge.gallery import Gallery
from edge.imaging.folders import find_photos
from edge.imaging.frame import Crop
from edge.recognition.confidence import Acceptance
from edge.recognition.recogniser import frame_for
from firmware_sim.bare_metal import Firmware
from firmware_sim.boards import Chip


def search_on(chip: Chip, words: Sequence[str]) -> int:
    """Print what `edge-query WORDS` would, and return its exit status."""
    if words[0] != "search":
        raise UsageError(f"{chip.name} has no Python, so it runs only `search`, not `{words[0]}`.")
    parser = argparse.ArgumentParser("edge-query search")
    search.configure(parser)
    arguments, failures = parser.parse_args(words[1:]), Failures()
    if arguments.sheet:
        raise UsageError(f"{chip.name} draws no sheet. Leave out --sheet, or run edge-query itself.")
    stored, acceptance = (
        Gallery.open(arguments.gallery).stored,
        Acceptance.of(arguments.threshold, arguments.min_confidence),
    )
    with tempfile.TemporaryDirectory(prefix="edge-sim-") as folder:
        firmware = Firmware.built(chip, stored, Path(folder))
        for photo in find_photos(arguments.images, failures):
            try:
                frame = frame_for(stored, photo.path, arguments.crop)
                result, footprint, _ = firmware.search(frame, arguments.k, Crop(0, 0, 1, 1), acceptance)
            except PictureError as error:
                failures(error)
                continue
            if footprint.flash > chip.flash_kib << 10:
                raise EdgeError(
                    f"The gallery takes {footprint.flash >> 10:,} KiB of flash, and {chip.name} has {chip.flash_kib:,}."
                )
            if arguments.json:
                print_json({"query": photo.path, **result.as_json()})
            else:
                search.print_result(photo.path, result)
    return failures.status
