"""The peer for inspection: PaDiM (Defard and others, 2020) on MobileNetV3-Small's features at strides 8 and 16."""

from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
from PIL import Image

from edge.arrays import Array, Bytes

_SIDE, _REGIONS, _CELLS = 224, 7, 4


def _smoothed(plane: Array) -> Array:
    padded = np.pad(plane, [(1, 1), (1, 1)] + [(0, 0)] * (plane.ndim - 2), "edge")
    return np.mean([padded[y : y + len(plane), x : x + len(plane)] for y in range(3) for x in range(3)], 0)


def cell_network(model: str, width: int, height: int) -> onnxruntime.InferenceSession:
    """The part of the network that gives those features, for pictures whose sides are multiples of 16."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(model))
    widths = {
        value.name: value.type.tensor_type.shape.dim[-1].dim_value
        for value in graph.graph.value_info
        if value.type.tensor_type.shape.dim
    }
    last = {widths[node.output[0]]: node.output[0] for node in graph.graph.node if node.op_type == "Add"}
    part = onnx.utils.Extractor(graph).extract_model(["rgb"], [last[28], last[14]])
    del part.graph.value_info[:]
    for value in *part.graph.input, *part.graph.output:
        for axis, side in zip(value.type.tensor_type.shape.dim[2:], (height, width), strict=True):
            axis.dim_value = axis.dim_value * side // _SIDE
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(part.SerializeToString(), options)


class Padim:
    def __init__(self, model: str) -> None:
        self._network = cell_network(model, _SIDE, _SIDE)

    @staticmethod
    def prepared(pixels: Bytes) -> Array:
        return (
            np.asarray(Image.fromarray(pixels).resize((_SIDE, _SIDE)), np.float32).transpose(2, 0, 1)[None].copy() / 255
        )

    def network(self, prepared: Array) -> list[Array]:
        outputs: list[Array] = self._network.run(None, {"rgb": prepared})
        return outputs

    def regions(self, pixels: Bytes) -> Array:
        """(49, 16, 72): the cells of each region."""
        fine, coarse = (output[0].transpose(1, 2, 0) for output in self.network(self.prepared(pixels)))
        plane = _smoothed(np.dstack([fine, coarse.repeat(2, 0).repeat(2, 1)]))
        return plane.reshape(_REGIONS, _CELLS, _REGIONS, _CELLS, -1).swapaxes(1, 2).reshape(_REGIONS**2, _CELLS**2, -1)


def anomalies(taught: Sequence[Array], asked: Sequence[Array]) -> Array:
    """Of each asked picture. Both are lists of `Padim.regions`."""
    good = np.concatenate(taught, 1)
    mean, features = good.mean(1, keepdims=True), good.shape[2]
    spread = (good - mean).swapaxes(1, 2) @ (good - mean) / good.shape[1]
    spread = 0.7 * spread + 0.3 * spread.mean(0)
    inverse = np.linalg.inv(spread + 0.02 * np.einsum("rii->r", spread)[:, None, None] / features * np.eye(features))

    def anomaly(regions: Array) -> float:
        distances = np.sqrt((((regions - mean) @ inverse) * (regions - mean)).sum(2))
        plane = distances.reshape(_REGIONS, _REGIONS, _CELLS, _CELLS).swapaxes(1, 2).reshape(_REGIONS * _CELLS, -1)
        return float(_smoothed(plane).max())

    return np.array([anomaly(regions) for regions in asked])
