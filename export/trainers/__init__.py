"""What a method family's trainer offers `build`. Each is a module of this package, named as its family."""

import argparse
import dataclasses
import importlib
from collections.abc import Mapping
from typing import Any, Protocol, cast

import numpy as np

from edge.errors import UsageError
from edge.methods import FAMILIES, Method
from export.trainers.photos import Photos


class Trainer(Protocol):
    Settings: type[Any]
    """A frozen dataclass with a field, and a default, for each of the family's options."""

    def add_arguments(self, group: argparse._ArgumentGroup) -> None:
        """Add a flag for each field of Settings. Flags have no default of their own."""

    def train(self, name: str, photos: Photos, settings: Any, random: np.random.Generator) -> Method:
        """Learn the method's tables. Impossible settings raise UsageError before any long work."""


def trainer_of(method: str) -> Trainer:
    if method not in FAMILIES:
        raise UsageError(f"There is no method {method!r}. Choose from {', '.join(FAMILIES)}.")
    return cast(Trainer, importlib.import_module(f"{__name__}.{FAMILIES[method]}"))


def train(method: str, photos: Photos, options: Mapping[str, Any], seed: int) -> Method:
    """Train a method. options: values for fields of its trainer's Settings."""
    trainer = trainer_of(method)
    foreign = sorted(options.keys() - {field.name for field in dataclasses.fields(trainer.Settings)})
    if foreign:
        raise UsageError(f"--{foreign[0].replace('_', '-')} does not apply to the method {method}.")
    return trainer.train(method, photos, trainer.Settings(**options), np.random.default_rng(seed))
