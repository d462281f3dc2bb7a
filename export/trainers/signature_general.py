"""Makes the built-in model from procedural pictures alone: python -m export.trainers.signature_general"""

import numpy as np

from edge.methods.signature import Signature
from edge.store.builtin import GENERAL_PATH
from edge.store.container import Writer
from export.trainers.photos import every_core
from export.trainers.signature import COPY_GAP, augment_scenes
from export.trainers.signature_codebooks import codebooks
from export.trainers.signature_fit import fit_general

ACROSS_GAP = 5400
"""A white part is not known as the red one of its shape, and grey and colour entries still rank together."""


def train_general(scenes: int = 1500) -> Signature:
    with every_core() as executor:
        augmented = augment_scenes(scenes, 10, 2, executor, np.random.default_rng(0))
    colour, grey, paired, even_ratio = fit_general(augmented)
    return Signature(codebooks(), colour, grey, COPY_GAP, even_ratio, "procedural pictures", paired, ACROSS_GAP)


if __name__ == "__main__":
    model = train_general()
    with open(GENERAL_PATH, "wb") as file:
        Writer(file).finish(model.parameters, model.tables).write(file)
