import dataclasses
import io
import itertools

import numpy as np
import pytest
from PIL import Image

from edge.errors import ImpossibleData, UsageError
from edge.imaging.images import read_frame
from edge.methods import load
from edge.store.builtin import general
from edge.store.migration import version_1
from tests.support import same_on_every_backend, scene

SINGLE = dataclasses.replace(general(), paired=False)


def thumbnail(picture):
    return read_frame(picture, 128).thumbnail((128, 128))


def index_of(pictures):
    entries = [general().entry(thumbnail(picture)) for picture in pictures]
    return general().index({name: np.array([entry[name] for entry in entries]) for name in entries[0]})


def first(index, picture):
    return int(index.nearest(general().encode(thumbnail(picture)), 1).positions[0])


def test_the_built_in_model_finds_other_views():
    index = index_of(map(scene, range(20)))
    assert [first(index, scene(seed, view=1)) for seed in range(20)] == list(range(20))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_it_finds_colour_and_grey_entries_in_one_gallery_from_either_kind_of_query(mode):
    index = index_of(scene(seed).convert("L" if seed % 2 else "RGB") for seed in range(20))
    for view, least in (0, 19), (1, 18):
        assert sum(first(index, scene(seed, view).convert(mode)) == seed for seed in range(20)) >= least


@pytest.mark.parametrize("gains", [(1.1, 0.8, 1.2), (0.95, 1, 0.95)], ids=["infrared", "off white"])
def test_a_tinted_jpeg_of_a_grey_frame_finds_its_colour_original(gains):
    index = index_of(map(scene, range(10)))
    for seed in range(10):
        file, tinted = io.BytesIO(), np.asarray(scene(seed).convert("L"))[..., None] * np.array(gains)
        Image.fromarray(tinted.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=70)
        assert first(index, file.getvalue()) == seed


def test_a_grey_picture_is_no_copy_of_its_colour_twin_and_each_finds_its_own_first():
    twins = scene(0), scene(0).convert("L")
    index = index_of(twins)
    assert [first(index, twin) for twin in twins] == [0, 1]
    assert index.neighbours(0, 2, general().copy_gap).positions.tolist() == [0]


@pytest.mark.parametrize("levels", [[16], [0], [0, 16], range(17)])
def test_pairs_are_ranked_as_a_plain_loop_ranks_them(levels):
    def distance(query, entry):
        by_colour, by_luma = (int(part @ part) for part in np.split(query[:128].astype(int) - entry[:128], 2))
        both, either = sorted((int(query[128]), int(entry[128])))
        across = max(by_luma, by_luma // 4 + general().across_gap)
        return (both * by_colour + (either - both) * across + (16 - either) * by_luma) // 16

    random = np.random.default_rng(0)
    codes = (random.integers(-1, 2, (56, 129)) * random.integers(1, 14, (56, 1))).astype(np.int8)
    codes[:50, 128], codes[50:, 128] = random.choice(levels, 50), [0, 0, 1, 9, 16, 16]
    codes[7] = codes[3]
    rows = [general().rows(code) for code in codes[:50]]
    index = general().index({name: np.array([row[name] for row in rows]) for name in rows[0]})
    for query, k in itertools.product([codes[3], *codes[50:]], (1, 5, 99)):
        expected = sorted((distance(query, entry), position) for position, entry in enumerate(codes[:50]))[:k]
        positions, distances = same_on_every_backend(index.nearest, query, k)
        assert list(zip(distances.tolist(), positions.tolist(), strict=True)) == expected
    every = same_on_every_backend(index.distances, codes[50:])
    assert every.tolist() == [[distance(query, entry) for entry in codes[:50]] for query in codes[50:]]


@pytest.mark.parametrize(("modes", "across"), [(["RGB", "RGB"], 7501), (["RGB", "L"], 3001)])
def test_the_pairs_of_version_1_keep_their_distances_between_grey_and_colour(modes, across):
    entries = [general().entry(thumbnail(scene(seed).convert(mode))) for seed, mode in enumerate(modes)]
    columns = {name: np.array([entry[name] for entry in entries]) for name in entries[0] if name != "colourfulness"}
    stored = {"copy_gap": 3000, "stranger_gap": 7500, "learned_from": "procedural pictures", "paired": True}
    parameters, columns = version_1.signature_of(stored, columns)
    method = load("signature", parameters, general().tables)
    positions, distances = method.index(columns).nearest(method.encode(thumbnail(scene(0).convert("L"))), 1)
    assert positions[0] == 0 and across <= distances[0] < across + 20


def test_flat_pictures_of_different_colours_stay_apart_and_match_themselves():
    colours = [*itertools.product((0, 128, 255), repeat=3), (0, 0, 200), (64, 64, 64), (224, 224, 224)]
    pictures = [Image.new("RGB", (40, 30), colour) for colour in colours]
    index = index_of(pictures)
    for position, picture in enumerate(pictures):
        positions, distances = index.nearest(general().encode(thumbnail(picture)), 2)
        assert (positions[0], distances[0]) == (position, 0)
        assert distances[1] > general().copy_gap, colours[position]


def test_a_poor_copy_is_within_the_copy_gap_and_another_scene_is_not():
    file = io.BytesIO()
    scene(3, size=(640, 480)).reduce(2).save(file, "JPEG", quality=50)
    index = index_of([scene(3, size=(640, 480)), scene(4), file.getvalue()])
    assert index.neighbours(0, 3, general().copy_gap).positions.tolist() == [0, 2]


def test_the_model_is_under_256_kib_and_an_entry_64_bytes_unless_paired():
    assert sum(table.nbytes for table in general().tables.values()) < 250 * 1024
    for method, size in (SINGLE, 64), (general(), 129):
        assert sum(row.nbytes for row in method.entry(thumbnail(scene(0))).values()) == size


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("roots", lambda table: table | 128),
        ("roots", lambda table: table[:-1]),
        ("boundaries", lambda table: table[:, :64]),
        ("colour_weights", lambda table: table[:, :32]),
        ("grey_weights", lambda table: table.view(np.uint8)),
        ("grey_offsets", lambda table: np.full_like(table, -(2**31))),
    ],
)
def test_tables_that_a_kernel_could_not_safely_read_are_refused(name, spoil):
    tables = general().tables
    with pytest.raises(ImpossibleData, match=name):
        load("signature", general().parameters, {**tables, name: spoil(tables[name])})


@pytest.mark.parametrize("code", [np.zeros(64, np.int8), np.zeros(128, np.uint8), [0] * 128])
def test_a_foreign_code_is_refused(code):
    with pytest.raises(UsageError, match="does not come from"):
        index_of([scene(0)]).nearest(code, 1)
