"""Galleries that were tampered with, under right checksums. Each must be refused, or else be safe to use."""

import copy
import math
import zlib

import msgpack
import numpy as np

from edge import Gallery
from edge.errors import EdgeError, GalleryError
from edge.imaging.folders import Photo
from edge.methods import FAMILIES
from edge.store.container import Commit, Place, Reader, Writer, read_sections
from edge.teaching.enrolment import enrol
from export.evaluation.bursts import near_copies
from tests.edge import parts
from tests.fuzz.script import Script
from tests.support import rig_shot, same_on_every_backend, save_scenes

ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 4, 16, 255, 256, 257, 2**16, 2**31 - 1, 2**31, 2**63, 0.5, math.nan]
ODD_VALUES += [math.inf, "", "exact", "lookup", *FAMILIES, b"\xff", [], [[]], [0, 0, 1, 1], [0, 0, 1e-9, 1e-9], {}]
LENGTHS = [0, 1, 2, 3, 5, 8, 15, 16, 17, 31, 33, 64, 100, 255, 256, 257]
QUERY = rig_shot(1, 0)


def write_seeds(folder):
    """Small sound galleries of every method, and of each setting that changes what a file holds."""
    from export.build import build

    photos = save_scenes(folder / "photos", range(3), range(2))
    settings = [(method, {}) for method in FAMILIES]
    settings += [("mrvq", {"encoder": "exact", "sizes": "4+4"}), ("region", {"leaves": 8, "mean_size": 3.0})]
    settings += [("region", {"leaves": 1, "regions": 1})]
    for number, (method, options) in enumerate(settings):
        build([photos], folder / f"{method}-{number}.msgpack", method, options)
    rig, errors = str(folder / "rig.msgpack"), []
    enrol(rig, [Photo("empty", rig_shot(None, 0))], errors.append, background=True)
    enrol(rig, [Photo(f"thing{seed}/a", rig_shot(seed, 1)) for seed in range(2)], errors.append)
    for name, scene_first in ("parts", False), ("belt", True):
        path = str(folder / f"{name}.msgpack")
        enrol(path, [Photo("empty", parts.scene(0))] * scene_first, errors.append, background=True, method="inspect")
        taught = [Photo(f"{seed}", parts.on_belt(seed)) for seed in range(5)]
        enrol(path, taught, errors.append, method="inspect")
    assert not errors


def _places(value):
    """Every (container, key) within a header."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _change_header(script, header, sections):
    if places := list(_places(header)):
        container, key = script.choice(places)
        if script.below(8) == 7:
            del container[key]
        elif type(container[key]) is int and script.below(2):
            container[key] = min(container[key] + script.below(9) - 4, 2**63)
        else:
            container[key] = copy.deepcopy(script.choice(ODD_VALUES))


def _change_values(script, header, sections):
    name = script.choice(list(sections))
    array = sections[name] = sections[name].copy()
    if array.size:
        flat, limits = array.reshape(-1), np.iinfo(array.dtype)
        highest = int(array.max())
        value = script.choice([0, limits.max, limits.min, limits.max // 2, highest, highest + 1, script.below(256)])
        start, count = script.below(array.size), script.choice([1, 2, 64, None])
        flat[slice(start, start + count) if count else slice(None)] = min(value, limits.max)


def _resized(array, shape):
    fits = math.prod(shape) < 1 << 22
    return np.resize(array, shape) if fits else array


def _change_layout(script, header, sections):
    name, other = script.choice(list(sections)), script.choice(list(sections))
    array, length = sections[name], script.choice(LENGTHS)
    axis = script.below(array.ndim or 1)
    sections[name] = script.choice(
        [
            _resized(array, (*array.shape[:axis], length, *array.shape[axis + 1 :])),
            array.astype(script.choice(["u1", "i1", "u2", "i4", "u4", "i8"])),
            array.reshape(-1),
            array[None] if array.ndim < 8 else array,
            array.T,
            np.zeros((), array.dtype),
            sections[other],
        ]
    )


def _change_a_length_everywhere(script, header, sections):
    """So that shapes and parameters still agree with each other."""
    old = script.choice(sorted({1, *(side for array in sections.values() for side in array.shape)}))
    new = script.choice(LENGTHS)
    for name, array in sections.items():
        if old in array.shape:
            sections[name] = _resized(array, tuple(new if side == old else side for side in array.shape))
    for container, key in list(_places(header)):
        if type(container[key]) is int and container[key] == old:
            container[key] = new


def _rename(script, header, sections):
    array = sections.pop(script.choice(list(sections)))
    sections[script.choice(["other", "column.other", "table.other"])] = array


CHANGES = [_change_values, _change_values, _change_header, _change_layout, _change_a_length_everywhere, _rename]


def _change_section_table(script, path):
    start = Reader(str(path)).commit.manifest.offset
    with path.open("r+b") as file:
        manifest = msgpack.unpackb(file.read()[start:])
        _change_header(script, manifest["sections"], {})
        packed = msgpack.packb(manifest)
        file.seek(start)
        file.write(packed)
        Commit(Place(start, len(packed), zlib.crc32(packed)), 0).write(file)


def _use(gallery, compare):
    if gallery.recogniser.job == "inspection":
        for picture in QUERY, parts.on_belt(9):
            assert same_on_every_backend(lambda shown: gallery.search(shown).as_json(), picture)["matches"] == []
        return

    def answers():
        return [tuple(match) for match in gallery.search(QUERY, 4).matches]

    matches = same_on_every_backend(answers) if compare else answers()
    assert len(matches) == min(4, len(gallery))
    list(near_copies(gallery.tables.index, gallery.tables.method.copy_gap))
    try:
        assert gallery.info()["images"] == len(gallery)  # it checks what `add` does, and more than a search
    except GalleryError:
        return
    whole = gallery.tables.data
    assert (
        len(Gallery.of(whole.extended([("new", gallery.tables.encoder.entry(gallery.thumbnail(QUERY)))])).tables.index)
        == len(gallery) + 1
    )


class Target:
    def __init__(self, folder):
        self.seeds = [read_sections(str(path)) for path in sorted(folder.glob("*.msgpack"))]
        for _, sections in self.seeds:
            sections["pictures.places"][:, 1:] = 0  # the pictures themselves are not written again
        self.path = folder / "tampered"

    def __call__(self, data):
        """Whether the gallery that a fuzzer's bytes describe was accepted."""
        script = Script(data)
        header, sections = script.choice(self.seeds)
        header, sections, twist = copy.deepcopy(header), dict(sections), script.below(16)
        for _ in range(4):
            if script:
                script.choice(CHANGES)(script, header, sections)
        self.write(header, sections)
        if twist == 15:
            _change_section_table(Script(data[2:][::-1]), self.path)
        return self.accepted(compare=twist < 4)  # a comparison searches twice

    def write(self, header, sections):
        with self.path.open("wb") as file:
            Writer(file).finish(header, sections).write(file)

    def accepted(self, compare):
        """compare: whether every backend must give the same answer."""
        try:
            gallery = Gallery.open(self.path)
        except EdgeError:
            return False
        _use(gallery, compare)
        return True
