"""Answering from a msgpack gallery's tables, with our own kernels."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, cast

from edge.arrays import Array, Arrays, Bytes
from edge.engine import backend
from edge.errors import GalleryError, ImpossibleData
from edge.imaging.folders import label_counts
from edge.imaging.frame import Crop, Frame
from edge.methods.locator import LocatingIndex
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.confidence import COHORT_NEAREST, Acceptance, even_gap
from edge.recognition.encoder import LocatingEncoder, Version1Encoder, encoder_of
from edge.recognition.layout import Layout, lacking, layout_of
from edge.recognition.library import Library
from edge.recognition.located import located
from edge.recognition.recogniser import Recogniser, answer_in_steps, frame_for
from edge.results import Result
from edge.store.container import FORMAT_VERSION, Reader, reading
from edge.store.data import Background, GalleryData
from edge.store.schema import data_in


class TableRecogniser:
    """A `Recogniser` that also shows its data, encoder and index, to whatever changes or exports a gallery."""

    def __init__(self, data: GalleryData, file: Reader | None = None) -> None:
        self.encoder = encoder = encoder_of(data.method, data.background)
        self.data, self.file = data if data.cohort else dataclasses.replace(data, cohort=encoder.cohort()), file
        self.method, self.index = encoder.method, encoder.index(data.columns, data.names)
        self.cohort, self.acceptance = self.method.index(self.data.cohort), Acceptance.stored_in(data.settings)
        self.names, self.crop, self.side = data.names, data.crop, encoder.side
        self.method_name, self.copy_gap = self.method.name, self.method.copy_gap
        self.has_background = data.background is not None
        self.locates = isinstance(encoder, LocatingEncoder)
        self.cuts_as_version_1 = isinstance(encoder, Version1Encoder)
        self.thumbnail, self.detect, self.nearest = encoder.thumbnail, encoder.detect, self.index.nearest
        self.encode = encoder.encode

    def answer(
        self,
        thumbnail: Bytes,
        k: int,
        acceptance: Acceptance,
        on_encoded: Callable[[], object],
        adaptive: AdaptiveBackground | None = None,
        crop: Crop | None = None,
    ) -> Result:
        if not (self.locates and self.names):
            return answer_in_steps(self, thumbnail, k, acceptance, on_encoded, adaptive)
        code, size = self.encode(thumbnail), (thumbnail.shape[2], thumbnail.shape[1])
        on_encoded()
        placements, acceptance = cast(LocatingIndex, self.index).locate(code, k), acceptance.over(self.acceptance)
        return located(placements, self.names, k, self.even_gap(code, 0), acceptance, size, crop or self.crop)

    def layout(self, compact: bool = False) -> Layout:
        """For a method that the C library does not lack."""
        return layout_of(self.data, self.encoder, self.index, self.cohort, compact)

    @functools.cached_property
    def library(self) -> Library | None:
        """Ask for it only while the C kernels are in use."""
        if lacking(self.method) or self.cuts_as_version_1 or not backend.library:
            return None
        return Library(backend.library, self.layout())

    @functools.cached_property
    def label_counts(self) -> dict[str, int]:
        return label_counts(self.names)

    def self_distortion(self, code: Array) -> int:
        return self.method.self_distortion(self.encoder.appearance(code))

    def even_gap(self, code: Array, self_distortion: int) -> int:
        if isinstance(self.encoder, LocatingEncoder):
            return self.encoder.method.even_gap
        distances = self.cohort.nearest(self.encoder.appearance(code), COHORT_NEAREST).distances.tolist()
        return even_gap([distance - self_distortion for distance in distances], self.method.even_ratio)

    def check_exportable(self) -> None:
        if self.cuts_as_version_1:
            raise GalleryError(
                "The gallery has objects that edge-vq 0.1 cut out, which no export can match.",
                "Give it and its photos to edge-export build first.",
            )

    def check_columns(self) -> None:
        """A search ignores a column that it does not use, but a writer must fill each."""
        if self.data.columns.keys() != self.encoder.no_entries().keys():
            raise ImpossibleData(f"it has the columns {', '.join(self.data.columns)}")

    def info(self) -> dict[str, Any]:
        data, labels = self.data, label_counts(self.names)
        return {
            "method": self.method_name,
            "images": len(data.names),
            "labels": len(labels),
            "taught": len(data.pictures),
            "bytes": self.file and self.file.length,
            "model_bytes": sum(table.nbytes for table in self.method.tables.values()),
            "code_bytes": sum(column.nbytes for column in data.columns.values()) // max(len(data.names), 1),
            "format_version": self.file.version if self.file else FORMAT_VERSION,
            "kernels": backend.name,
            "crop": data.crop,
            **({"camera": data.settings["camera"]} if "camera" in data.settings else {}),
            **self.acceptance._asdict(),
            "empty_scenes": len(data.background.looks) if data.background else 0,
            **self.method.facts(self.encoder.codes(data.columns)),
            "label_counts": labels,
        }


def search(
    recogniser: Recogniser,
    frame: Frame,
    k: int,
    acceptance: Acceptance,
    adaptive: AdaptiveBackground | None = None,
    on_stage: Callable[[], object] | None = None,
    crop: Crop | None = None,
) -> Result:
    """The answer for a cropped frame: one call of the C library if that holds the gallery, or else step by step.

    on_stage: called after the thumbnail and after encoding, for whoever times them.
    crop: the part of the picture that the frame is, if that is not the stored one.
    """
    if backend.library and isinstance(recogniser, TableRecogniser) and recogniser.library:
        return recogniser.library.search(frame, k, acceptance, adaptive, on_stage)
    thumbnail, on_stage = recogniser.thumbnail(frame), on_stage or (lambda: None)
    del frame  # a decoded picture is freed before a graph takes its own memory
    on_stage()
    return recogniser.answer(thumbnail, k, acceptance, on_stage, adaptive, crop)


def encoded_against(data: GalleryData, background: Background | None) -> GalleryData:
    """With another background, and each entry that keeps its picture encoded again."""
    new = TableRecogniser(encoder_of(data.method, background).empty(data.crop))

    def entry(position: int, name: str) -> Arrays:
        if name in data.pictures:
            frame = frame_for(new, data.pictures[name])
            return new.encoder.entry(new.thumbnail(frame), frame.at)
        return {key: column[position] for key, column in data.columns.items()}

    columns = new.data.extended((name, entry(position, name)) for position, name in enumerate(data.names)).columns
    return dataclasses.replace(data, background=background, columns=columns, cohort=new.data.cohort)


def cut_again(data: GalleryData) -> GalleryData:
    """With today's cut-outs in place of version 1's, if every entry keeps its picture."""
    if data.background is None or data.background.maps is None or len(data.pictures) < len(data.names):
        return data
    return encoded_against(data, dataclasses.replace(data.background, maps=None))


def open_tables(path: str) -> TableRecogniser:
    """Read and check all of a file but its pictures, which stay there until they are asked for."""
    with reading(path):
        file = Reader(path)
        tables = TableRecogniser(data_in(file), file)
        if len(tables.index) != len(tables.names):
            raise ImpossibleData(f"it has {len(tables.names):,} names for {len(tables.index):,} entries")
        if tables.cuts_as_version_1 and file.version == 1:
            return TableRecogniser(cut_again(tables.data), file)
        return tables


def check_every_byte(tables: TableRecogniser, path: str) -> None:
    """Refuse damage in the parts of a gallery's file that a search does not read."""
    with reading(path):
        tables.check_columns()
        try:
            Reader(path).check_all()
        except GalleryError:
            for _ in tables.data.pictures.values():  # a damaged one raises with its name, so that it can be removed
                pass
            raise
