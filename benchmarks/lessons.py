"""Galleries that are taught a few photos of each label of a set, and their answers to all its queries."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from benchmarks.bench import Bench
from edge import Gallery
from edge.arrays import Array, Bytes
from edge.errors import stop
from edge.imaging.folders import label_of
from edge.methods.signature import Signature
from edge.methods.signature_backbone import Backbone, BackboneSignature
from edge.methods.signature_index import SignatureIndex
from edge.recognition.tables import TableRecogniser
from edge.store.data import GalleryData
from edge.teaching.enrolment import enrol
from edge.teaching.learning import Studied, studied
from export.evaluation.evaluate import find_queries

SETS = "wang", "grocery", "lego", "toys", "hands", "meter-digits", "steel"
DRAWS = 3


class Answers(NamedTuple):
    """A value for each query. taught: the gallery has its label. right: so has its first match."""

    taught: Array
    right: Array
    known: Array
    confidence: Array

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def named(self) -> float:
        return float((self.right & self.known)[self.taught].mean())

    @property
    def wrong(self) -> float:
        return float((self.known & ~self.right).mean())

    @property
    def impostors(self) -> float:
        return float(self.known[~self.taught].mean())


class Lessons:
    """All the photos that any draw takes are added to one gallery, so that each is decoded only once."""

    def __init__(
        self, bench: Bench, name: str, shots: int, backbone: Backbone | None = None, draws: int = DRAWS
    ) -> None:
        by_label, folder = defaultdict(list), bench.data / name
        for photo in find_queries([folder / "gallery"], stop):
            by_label[label_of(photo.name)].append(photo)
        groups = [sorted(by_label[label]) for label in sorted(by_label, key=str)][: 4 if bench.quick else None]
        seeds = range(bench.rounds(draws) if max(map(len, groups)) > shots else 1)
        self.draws = [[random.Random(seed).sample(group, min(shots, len(group))) for group in groups] for seed in seeds]
        self.queries = [one for one in find_queries([folder / "queries"], stop) if label_of(one.name) in by_label]
        self.queries = self.queries[: 100 if bench.quick else None]
        path, drawn = bench.new_path(), {photo for draw in self.draws for photos in draw for photo in photos}
        if (folder / "empty").is_dir():
            enrol(path, find_queries([folder / "empty"], stop), stop, background=True, backbone=backbone)
        enrol(path, sorted(drawn), lambda duplicate: None, backbone=backbone)
        self._all = Gallery.open(path)
        if backbone:  # this very one, which may remember its embeddings
            data = self._all.tables.data
            self._all = Gallery.of(
                replace(data, method=replace(cast(BackboneSignature, data.method), backbone=backbone))
            )

    @cached_property
    def thumbnails(self) -> list[Bytes]:
        return [self._all.thumbnail(query.picture) for query in self.queries]

    @cached_property
    def _described(self) -> Bytes:
        return np.array([cast(Signature, self._all.tables.method).describe(one) for one in self.thumbnails])

    def distances(self, tables: TableRecogniser) -> tuple[Array, Array]:
        """The queries' codes by appearance, and their (queries, entries) distances."""
        if isinstance(tables.index, SignatureIndex):
            codes = cast(Signature, tables.method).codes(self._described)
            return codes, tables.index.distances(codes)
        objects = list(map(tables.encode, self.thumbnails))
        rankings = (tables.nearest(code, len(tables.names)) for code in objects)
        distances = [ranking.distances[ranking.positions.argsort()] for ranking in rankings]
        return np.array([*map(tables.encoder.appearance, objects)]), np.array(distances)

    def studies(self, kind: str) -> Iterator[Studied]:
        """For each draw, what `add` learns from `every` label, every other one (`half`), `two`, or one `alone`."""
        data = self._all.tables.data
        for seed, draw in enumerate(self.draws):
            first, step = seed % len(draw), 1 + random.Random(seed).randrange(len(draw) - 1)
            two = [draw[first], draw[(first + step) % len(draw)]]
            groups = {"every": draw, "half": draw[::2], "two": two, "alone": two[:1]}[kind]
            taught = {photo.name for photos in groups for photo in photos}
            yield studied(TableRecogniser(data.without(set(data.names) - taught)))

    def asked(self, kind: str) -> Answers:
        return Answers.joined([self.answers(study.calibrated()) for study in self.studies(kind)])

    def answers(self, data: GalleryData) -> Answers:
        gallery = Gallery.of(data)
        labels, rows = gallery.labels, []
        for query, result in zip(self.queries, map(gallery.answer, self.thumbnails), strict=True):
            label, first = label_of(query.name), result.matches[0].label if result.matches else None
            rows.append((label in labels, first == label, result.known, result.confidence))
        return Answers(*map(np.array, zip(*rows, strict=True)))
