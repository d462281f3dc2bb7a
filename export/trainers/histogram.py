"""Trains `vq`, `msvq` and `mrvq`, and sets up `color`."""

import argparse
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from edge.arrays import Array, Bytes
from edge.engine.histogram import MAX_COUNT, index_blocks
from edge.errors import UsageError
from edge.imaging.frame import Frame
from edge.methods.histogram import ENCODERS, MAX_SIZE, STAGES, Histogram, load
from export.trainers.histogram_blocks import look_up, nearest_codewords, residuals, to_blocks
from export.trainers.histogram_codebooks import lookup_codebook, mean_codebook, searched_codebook
from export.trainers.photos import Photos

_BLOCKS = 20 * MAX_COUNT  # that train a channel: all those of the paper's 20 photos, or a sample of more


@dataclass(frozen=True)
class Settings:
    sizes: str | None = None
    encoder: str = "lookup"
    training_photos: int = 200


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--sizes",
        metavar="N[+N][,...]",
        help="codewords a stage, for all channels or for Y,Cb,Cr, as in 16+48 or 64+64,16+16,16+16 "
        "(default: 64, or 32+32 for two stages)",
    )
    group.add_argument("--encoder", choices=ENCODERS, help="by tables, or by full search (default: lookup)")
    group.add_argument(
        "--training-photos",
        type=int,
        metavar="N",
        help=f"photos, drawn at random, that train the codebooks (default: {Settings.training_photos})",
    )


def parse_sizes(name: str, text: str | None) -> Array:
    """(3, stages) int32 from the text of --sizes."""
    stages = STAGES[name]
    usual = "+".join([str(64 // stages)] * stages)
    try:
        sizes = [[int(size) for size in part.split("+")] for part in str(usual if text is None else text).split(",")]
    except ValueError:
        sizes = []
    if len(sizes) not in (1, 3) or any(len(row) != stages or min(row) < 1 or max(row) > MAX_SIZE for row in sizes):
        raise UsageError(
            f"--sizes for {name} is like {usual}, or {usual},{usual},{usual} for Y, Cb and Cr, "
            f"with each size from 1 to {MAX_SIZE}, not {text!r}."
        )
    return np.array(sizes * (3 // len(sizes)), np.int32)


def _train_channel(
    name: str, blocks: Bytes, sizes: list[int], encoder: str, random: np.random.Generator
) -> dict[str, list[Bytes]]:
    """One channel's share of each table. A second stage learns from what the encoder leaves of the first."""
    tables: dict[str, list[Bytes]] = {"codebooks": [], "means": [], "pairs": [], "merges": []}
    for stage, size in enumerate(sizes):
        if name == "mrvq" and stage == 0:
            codebook, means = mean_codebook(blocks, size, random)
            tables["means"].append(means)
            found = means[blocks.sum(1)]
        elif encoder == "lookup":
            codebook, pairs, merges = lookup_codebook(blocks, size, random)
            tables["pairs"].append(pairs)
            tables["merges"].append(merges)
            found = look_up(blocks, pairs, merges)
        else:
            codebook = searched_codebook(blocks, size, random)
            found = nearest_codewords(blocks, codebook)
        tables["codebooks"].append(codebook)
        blocks = residuals(blocks, codebook[found])
    return tables


def train_on_blocks(name: str, blocks: Bytes, settings: Settings, random: np.random.Generator) -> Histogram:
    """`vq`, `msvq` or `mrvq`, from (3, count, PIXELS) blocks of Y, Cb and Cr."""
    import sklearn.cluster  # noqa: F401  # so that its threads are among those limited

    sizes = parse_sizes(name, settings.sizes).tolist()
    with threadpool_limits(1):  # sums on several threads come out in a different order each time
        channels = [_train_channel(name, blocks[c], sizes[c], settings.encoder, random) for c in range(3)]
    tables = {key: np.array([channel[key] for channel in channels]) for key in ("pairs", "merges")}
    tables["means"] = np.array([table for channel in channels for table in channel["means"]])
    tables["codebooks"] = np.concatenate([codebook for channel in channels for codebook in channel["codebooks"]])
    return load(name, {"sizes": sizes, "encoder": settings.encoder}, tables)


def train(name: str, photos: Photos, settings: Settings, random: np.random.Generator) -> Histogram:
    untrained = Histogram(name, parse_sizes(name, settings.sizes), None)
    if settings.encoder not in ENCODERS:
        raise UsageError(f"--encoder must be lookup or exact, not {settings.encoder!r}.")
    if settings.training_photos < 1:
        raise UsageError(f"--training-photos must be 1 or more, not {settings.training_photos}.")
    if name == "color":
        return untrained
    order, seed = random.permutation(len(photos)), int(random.integers(2**63))
    wanted = min(settings.training_photos, len(photos), _BLOCKS)

    def sample(position: int, frame: Frame) -> Bytes:
        chosen = np.random.default_rng([seed, position]).permutation(MAX_COUNT)[: _BLOCKS // wanted]
        return np.array([to_blocks(plane)[chosen] for plane in frame.thumbnail(untrained.thumbnail_size(frame.size))])

    samples: list[Bytes] = []
    while len(samples) < wanted and len(order):  # again, in place of any that could not be read
        drawn, order = np.split(order, [wanted - len(samples)])
        samples += [blocks for _, blocks in photos.map(sample, 384, "sampling blocks", drawn)]
    return train_on_blocks(name, np.concatenate(samples, 1), settings, random)


def reconstructed(method: Histogram, thumbnail: Bytes) -> Bytes:
    """The thumbnail as a decoder would draw it from its blocks' indices."""
    if method.quantiser is None:
        raise UsageError("The method color has no codebooks to reconstruct a picture from.")
    planes = []
    for channel, stages in enumerate(index_blocks(thumbnail, method.quantiser)[0]):
        codewords = [method.quantiser.codebook(channel, stage)[found] for stage, found in enumerate(stages)]
        blocks = np.sum(codewords, 0, np.int16) - 128 * (len(stages) - 1)
        planes.append(blocks.reshape(*blocks.shape[:2], 4, 4).swapaxes(1, 2))
    return np.clip(planes, 0, 255).astype(np.uint8).reshape(thumbnail.shape)
