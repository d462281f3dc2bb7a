"""Ask which stored pictures look like this one, and what it is.

example:
  edge-query search shelf.msgpack photo.jpg
"""

import gc
import importlib
from collections.abc import Sequence

COMMANDS = {
    "search": "find the stored pictures nearest to each image",
    "count": "count the things in each image, as CSV",
    "watch": "answer for every frame of a camera, video or stream",
    "serve": "watch with a live page, to aim, teach and correct",
    "history": "print the counts that watch and serve have kept",
    "add": "teach pictures, or the empty scene",
    "zone": "draw or list the places of a view that each have a state",
    "relabel": "give pictures another label",
    "remove": "forget pictures",
    "duplicates": "list the copies in a folder or a gallery",
    "info": "check a gallery and describe it",
    "recover": "save what is still readable in a damaged gallery",
    "bench": "time each stage of a search on this machine",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # Imports are most of a search. What they make lives until the exit, so the collector need never look at it.
        gc.disable()
        importlib.import_module("edge.gallery")
        gc.freeze()
        gc.enable()
    from edge.cli.command import run_program

    return run_program("edge-query", __name__, COMMANDS, argv)
