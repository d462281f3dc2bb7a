"""Answering from a msgpack gallery's tables, with our own kernels."""

import os
from typing import Any

from edge.errors import ImpossibleData
from edge.imaging.folders import label_counts
from edge.kernels import backend
from edge.recognition.encoder import encoder_of
from edge.recognition.recogniser import answer_in_steps
from edge.store.container import FORMAT_VERSION, reading
from edge.store.data import GalleryData
from edge.store.schema import read_gallery


class TableRecogniser:
    """A `Recogniser` that also shows its data, encoder and index, to whatever changes or exports a gallery."""

    def __init__(self, data: GalleryData, file_bytes: int | None = None) -> None:
        self.data, self.file_bytes = data, file_bytes
        self.encoder = encoder = encoder_of(data.method, data.background)
        self.method, self.index = encoder.method, encoder.index(data.columns)
        self.names, self.crop, self.threshold, self.side = data.names, data.crop, data.threshold, encoder.side
        self.method_name, self.copy_gap = self.method.name, self.method.copy_gap
        self.has_background = data.background is not None
        self.thumbnail, self.view, self.nearest = encoder.thumbnail, encoder.view, self.index.nearest
        self.encode, self.self_distortion = self.method.encode, self.method.self_distortion

    answer = answer_in_steps

    def info(self) -> dict[str, Any]:
        data, labels = self.data, label_counts(self.names)
        return {
            "method": self.method_name,
            "images": len(data.names),
            "labels": len(labels),
            "taught": len(data.pictures),
            "bytes": self.file_bytes,
            "model_bytes": sum(table.nbytes for table in self.method.tables.values()),
            "code_bytes": sum(column.nbytes for column in data.columns.values()) // max(len(data.names), 1),
            "format_version": FORMAT_VERSION,
            "kernels": backend.name,
            "crop": data.crop,
            "threshold": data.threshold,
            "empty_scenes": len(data.background.maps) if data.background else 0,
            **self.method.facts(self.encoder.codes(data.columns)),
            "label_counts": labels,
        }


def open_tables(path: str, pictures: bool = True) -> TableRecogniser:
    """Read a file and check all that is read. Searching needs no pictures."""
    with reading(path):
        tables = TableRecogniser(read_gallery(path, pictures), os.path.getsize(path))
        if len(tables.index) != len(tables.names):
            raise ImpossibleData(f"it has {len(tables.names):,} names for {len(tables.index):,} entries")
        if pictures and tables.data.columns.keys() != tables.encoder.empty().columns.keys():  # a writer fills each
            raise ImpossibleData(f"it has the columns {', '.join(tables.data.columns)}")
        return tables
