import numpy as np
import pytest

from edge.errors import ImpossibleData, UsageError
from edge.methods import load

PARAMETERS = {"sizes": [[4, 8], [2, 3], [2, 5]], "encoder": "lookup"}


def tables():
    shapes = {"codebooks": (24, 16), "means": (3, 4081), "pairs": (3, 1, 256, 256), "merges": (3, 1, 3, 64, 64)}
    return {name: np.zeros(shape, np.uint8) for name, shape in shapes.items()}


def test_color_counts_pixels_in_even_bins_and_ranks_by_l1():
    method = load("color", {"sizes": [[4], [2], [1]]}, {})
    dark, half = np.zeros((2, 3, 256, 384), np.uint8)
    half[0, :128] = 191
    assert method.encode(half).tolist() == [3072, 0, 3072, 0, 6144, 0, 6144]
    index = method.index({"histograms": np.array([method.encode(dark), method.encode(half)])})
    assert [part.tolist() for part in index.nearest(method.encode(half), 5)] == [[1, 0], [0, 6144]]
    assert index.neighbours(0, 5, 6143).positions.tolist() == [0]


def test_an_upright_picture_gets_an_upright_thumbnail():
    method = load("mrvq", PARAMETERS, tables())
    assert [method.thumbnail_size(size) for size in ((9, 5), (5, 5), (5, 9))] == [(384, 256), (384, 256), (256, 384)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("sizes", value) for value in (None, "abc", [[4, 8]] * 2, [[4]] * 3, [[4, 0]] * 3, [[257, 1]] * 3)],
        ("sizes", [[4, 8.0]] * 3),
        ("encoder", "fast"),
        ("encoder", ["lookup"]),
        ("codebooks", np.zeros((23, 16), np.uint8)),
        ("means", None),
        ("pairs", np.zeros((3, 2, 256, 256), np.uint8)),
    ],
)
def test_an_impossible_size_is_refused_by_name(name, value):
    with pytest.raises(ImpossibleData, match=name):
        load("mrvq", PARAMETERS | {name: value}, tables() | {name: value})


@pytest.mark.parametrize(
    ("name", "where", "limit"),
    [
        ("means", (1, 4080), 2),
        ("pairs", (2, 0, 9, 9), 64),
        ("merges", (0, 0, 1, 63, 63), 64),
        ("merges", (1, 0, 2, 0, 0), 3),
    ],
)
def test_a_table_entry_past_what_it_indexes_is_refused(name, where, limit):
    changed = tables()
    changed[name][where] = limit - 1
    load("mrvq", PARAMETERS, changed)
    changed[name][where] = limit
    with pytest.raises(ImpossibleData, match=name):
        load("mrvq", PARAMETERS, changed)


@pytest.mark.parametrize(
    "histograms", [np.zeros((2, 23), np.uint16), np.zeros((2, 24)), np.full((2, 24), 6145, np.uint16)]
)
def test_impossible_histograms_are_refused_as_entries_and_as_queries(histograms):
    method = load("mrvq", PARAMETERS, tables())
    with pytest.raises(ImpossibleData, match="histograms"):
        method.index({"histograms": histograms})
    with pytest.raises(UsageError):
        method.index({"histograms": np.zeros((2, 24), np.uint16)}).nearest(histograms[0], 1)


def test_only_the_full_search_executes_its_nominal_multiplications():
    lookup, exact = (load("mrvq", PARAMETERS | {"encoder": name}, tables()).facts({}) for name in ("lookup", "exact"))
    assert lookup["multiplications_per_block"] == exact["multiplications_per_block"] == round(16 * (8 + 3 + 5) / 3)
    assert (lookup["multiplications_per_query"], exact["multiplications_per_query"]) == (0, 6144 * 16 * (8 + 3 + 5))
