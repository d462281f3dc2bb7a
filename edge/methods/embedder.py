"""Running a user's image-embedding network, in ONNX: a gallery's backbone, or the teacher of a build."""

import functools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edge.arrays import Array
from edge.errors import EdgeError, ImpossibleData
from edge.imaging.frame import Frame, Size
from edge.imaging.images import to_image
from edge.methods.onnx_models import import_onnxruntime, names_other_files, session_of

CONFIG = "preprocessor_config.json"
"""Where a model from the Hugging Face Hub says how its input is normalised."""

MOST_PIXELS = 2048 * 2048
"""In one batch of a model's input."""

_OPEN_SIDE = 224  # for a model that leaves its input's size open
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


class Normalisation(NamedTuple):
    """A model gets (RGB from 0 to 1, less mean) / deviation. Each has one value, or one for each channel."""

    mean: Sequence[float] = (0,)
    deviation: Sequence[float] = (1,)

    @classmethod
    def of(cls, mean: Any, deviation: Any) -> "Normalisation":
        """From a file's values. Raises ValueError or TypeError if they are impossible."""
        means, deviations = (np.array(values, float).reshape(-1) for values in (mean, deviation))
        if not ({len(means), len(deviations)} <= {1, 3} and np.isfinite([*means, *deviations]).all()):
            raise ValueError("expected one or three numbers for each of the mean and the deviation")
        if deviations.min() <= 0:
            raise ValueError("expected a deviation above 0")
        return cls(tuple(means.tolist()), tuple(deviations.tolist()))

    @classmethod
    def beside(cls, model: str) -> "Normalisation":
        """What the CONFIG beside a model's file says, if there is one. A hub keeps it above the folder `onnx`."""
        folder = Path(os.path.abspath(model)).parent
        path = (folder.parent if folder.name == "onnx" and not (folder / CONFIG).exists() else folder) / CONFIG
        if not path.is_file():
            return cls()
        try:
            config = dict(json.loads(path.read_bytes()))
            white = 255 * config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 255
            given = (config["image_mean"], config["image_std"]) if config.get("do_normalize", True) else cls()
            return cls.of(*([value / white for value in values] for values in cls.of(*given)))
        except KeyError as error:
            raise EdgeError(f"{path} lacks {error}.") from error
        except (OSError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise EdgeError(f"{path} cannot be used: {_first_line(error)}.") from error


class _Network(NamedTuple):
    session: Any
    size: Size
    batch: int
    channels_last: bool


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300].rstrip(".")


@dataclass(frozen=True, eq=False)
class Embedder:
    """It loads when first used, and may then serve several threads.

    model: its bytes, which may name no other file, or the path of one that the user has chosen, which may.
    title: how a sentence about it starts.
    """

    model: bytes | str
    title: str
    normalisation: Normalisation

    def _session(self) -> Any:
        runtime = import_onnxruntime(self.title)
        try:
            if isinstance(self.model, bytes) and names_other_files(self.model):
                raise EdgeError(f"{self.title} keeps data in other files. Save it as one file, with onnx.save.")
        except ImpossibleData as error:
            raise EdgeError(f"{self.title} cannot be loaded: it is not an ONNX model, or it is cut short.") from error
        try:
            return session_of(runtime, self.model)
        except Exception as error:
            raise EdgeError(f"{self.title} cannot be loaded as an ONNX model: {_first_line(error)}.") from error

    @functools.cached_property
    def _network(self) -> _Network:
        session = self._session()
        inputs = session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape] if inputs else []
        if len(inputs) != 1 or len(shape) != 4 or inputs[0].type not in _TYPES or not {shape[1], shape[3]} & {3, None}:
            found = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs) or "nothing"
            raise EdgeError(
                f"{self.title} does not take an image: it takes {found}, "
                "expected one input of shape (1, 3, height, width) or (1, height, width, 3)."
            )
        channels_last, batch = shape[3] == 3 and shape[1] != 3, shape[0] or 1
        height, width = (side or _OPEN_SIDE for side in (shape[1:3] if channels_last else shape[2:]))
        if (pixels := math.prod((batch, height, width))) > MOST_PIXELS:
            raise EdgeError(f"{self.title} takes {pixels:,} pixels at once, and the limit is {MOST_PIXELS:,}.")
        return _Network(session, (width, height), batch, channels_last)

    @property
    def size(self) -> Size:
        """Of the model's input."""
        return self._network.size

    def tried(self) -> Array:
        """(2, width): the embeddings of two made-up pictures. This refuses a wrong model before any long work."""
        noise = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
        return np.array([self.embed(Frame((pixels,), "rgb")) for pixels in (noise, noise // 4)])

    def embed(self, frame: Frame) -> Array:
        """The model's first output that is a vector, or else its first, averaged over tokens or positions."""
        session, size, count, channels_last = self._network
        (image,), picture = session.get_inputs(), to_image(frame, 2 * max(size)).resize(size, Image.Resampling.BICUBIC)
        planes, kind = np.array([np.asarray(band) for band in picture.split()]), _TYPES[image.type]
        if kind is not np.uint8:
            mean, deviation = (np.array(values, np.float32)[:, None, None] for values in self.normalisation)
            planes = (planes.astype(np.float32) / 255 - mean) / deviation
        batch = np.array([planes.transpose(1, 2, 0) if channels_last else planes] * count, kind)
        try:
            outputs = [np.asarray(output, np.float32) for output in session.run(None, {image.name: batch})]
            pictures = [np.atleast_2d(output)[0].squeeze() for output in outputs]
            output = next((one for one in pictures if one.ndim == 1), pictures[0])
        except Exception as error:
            raise EdgeError(f"{self.title} fails on a {size[0]}×{size[1]} image: {_first_line(error)}.") from error
        if output.ndim == 3 and not channels_last:
            output = output.transpose(1, 2, 0)
        if output.ndim == 0 or not output.size or not np.isfinite(output).all():
            raise EdgeError(f"{self.title} gives no embedding: expected a vector of finite numbers.")
        return output.reshape(-1, output.shape[-1]).mean(0)
