"""Makes the built-in vocabulary from procedural pictures alone: python -m export.trainers.keypoints_general"""

import numpy as np

from edge.engine.keypoints import Vocabulary
from edge.imaging.frame import Frame
from edge.store.builtin import VOCABULARY_PATH
from edge.store.container import Writer
from export.trainers.keypoints import fit, pairs_in
from export.trainers.signature_scenes import scene


def mosaic(random: np.random.Generator) -> Frame:
    """The luma of four procedural scenes, which together have about a thumbnail's pixels."""
    luma = np.block([[scene(random).planes[0] for _ in range(2)] for _ in range(2)])
    return Frame((luma, luma, luma))


def train_general(mosaics: int = 200) -> Vocabulary:
    random = np.random.default_rng(0)
    pairs = np.concatenate([pairs_in(mosaic(random), random) for _ in range(mosaics)])
    return fit(pairs, random)


if __name__ == "__main__":
    vocabulary = train_general()
    with open(VOCABULARY_PATH, "wb") as file:
        Writer(file).finish({}, vocabulary._asdict()).write(file)
