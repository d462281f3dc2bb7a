"""Makes the built-in model from procedural pictures alone: python -m export.trainers.signature_general"""

import numpy as np

from edge.methods.signature import GENERAL_PATH
from edge.storage import write_sections
from export.trainers.signature import fit, shoot
from export.trainers.signature_scenes import scene

if __name__ == "__main__":
    random = np.random.default_rng(0)
    model = fit(np.array([shoot(scene(random), random) for _ in range(600)]), "procedural pictures")
    with open(GENERAL_PATH, "wb") as file:
        write_sections(file, model.parameters, model.tables)
