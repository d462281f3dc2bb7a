"""How a gallery is trained: what `build` is told and, for the rest, what trained the gallery among its sources."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.errors import GalleryError
from edge.methods import DEFAULT, FAMILIES
from edge.methods.region import FIXED_SIZE
from edge.methods.signature_backbone import backbone_of
from edge.recognition.tables import TableRecogniser


@dataclass(frozen=True)
class Recipe:
    """None stands for what was not given. options: the method's own, by the names of its flags."""

    method: str | None
    options: Mapping[str, Any]
    seed: int | None
    threshold: int | None

    @property
    def setting(self) -> dict[str, Any]:
        """What a gallery stores of it, beside the method and the threshold."""
        plain = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else np.asarray(value).tolist()
            for name, value in sorted(self.options.items())
            if name != "backbone"  # the gallery has the model itself
        }
        return {"options": plain, "seed": self.seed or 0}

    def after(self, path: str, earlier: TableRecogniser, on_note: Callable[[str], None]) -> "Recipe":
        """With whatever was not given taken from the gallery at path. Another method takes only the seed."""
        data, stored = earlier.data, earlier.data.settings.get("training")
        options, seed = (stored.get("options"), stored.get("seed")) if isinstance(stored, dict) else ({}, 0)
        if not isinstance(options, dict) or type(seed) is not int or seed < 0:
            raise GalleryError(f"{path} has the training settings {stored!r}, which cannot be used.", "Give --reset.")
        seed, threshold = seed if self.seed is None else self.seed, earlier.acceptance.threshold
        if self.method not in (None, data.method.name):
            if threshold is not None and self.threshold is None:
                on_note(f"The threshold {threshold:,} suits only {data.method.name}. Give --threshold to set another.")
            return Recipe(self.method, self.options, seed, self.threshold)
        shown = _options_shown(earlier)
        # `add` learns from labels by itself, and retraining should not forget them.
        options = shown if stored is None else {key: shown[key] for key in shown.keys() & {"learn_labels"}} | options
        if backbone := backbone_of(data.method):
            options = {**options, "backbone": backbone}
        if options.get("teacher") is True and "teacher" not in self.options:
            raise GalleryError(f"{path} learned from a teacher.", "Give --teacher again, or --reset to do without.")
        threshold = threshold if self.threshold is None else self.threshold
        return Recipe(data.method.name, {**options, **self.options}, seed, threshold)

    @property
    def method_name(self) -> str:
        return self.method or DEFAULT


def _options_shown(tables: TableRecogniser) -> dict[str, Any]:
    """The options that a model itself shows, for a gallery that records none, as in format version 1."""
    facts, family = tables.info(), FAMILIES[tables.method_name]
    if family == "histogram":
        return {name: facts[name] for name in ("sizes", "encoder") if name in facts}
    if family == "region":
        size = {"fixed_size": True} if facts["query_threshold"] == FIXED_SIZE else {"mean_size": facts.get("mean_size")}
        return {name: facts[name] for name in ("leaves", "regions", "raw_variance")} | size
    guides = {"learn_labels": "labels", "teacher": "teacher"}
    return {name: True for name, word in guides.items() if word in facts.get("learned_from", "")}
