"""The profiled program: a cold search and then a warm one, with a mark after each stage.

Arguments: GALLERY K IMAGE, or GALLERY K FRAME WIDTH HEIGHT for a file of raw YUV420.
"""

import os
import sys

import numpy as np

import edge.cli.search  # start-up is what `edge-query search` imports
from edge.stages import CameraBuffer, walk

gallery, k, picture, *size = sys.argv[1:]
try:
    # Two buffers, since a camera's frame is never already in the cache.
    queries: list[str | CameraBuffer] = [
        CameraBuffer(np.fromfile(picture, np.uint8), (int(size[0]), int(size[1]))) if size else picture
        for _ in range(2)
    ]
    os.getppid()
    walk(gallery, queries, int(k), lambda stage: os.getppid())
except edge.EdgeError as error:
    sys.exit(str(error))
except MemoryError:
    sys.exit("MemoryError")
