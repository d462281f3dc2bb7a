import numpy as np
import pytest

from edge.errors import ImpossibleData, UsageError
from edge.imaging.images import read_frame
from edge.methods import load
from tests.support import same_on_every_backend, scene

PARAMETERS = {"regions": 9, "leaves": 4, "query_threshold": 400, "raw_variance": False}
TABLES = {
    "linear": (np.arange(256) ** 2 // 4).astype(np.uint16),
    "lightness": (np.arange(4096) ** 0.55).astype(np.uint8),
}


def region(**changes):
    return load("region", PARAMETERS | changes, TABLES)


@pytest.fixture(scope="module")
def thumbnails():
    return [read_frame(scene(seed), 128).thumbnail((128, 128)) for seed in range(6)]


def stacked(method, thumbnails):
    entries = [method.entry(thumbnail) for thumbnail in thumbnails]
    return {name: np.array([entry[name] for entry in entries]) for name in entries[0]}


@pytest.mark.parametrize(("leaves", "size"), [(1, 54), (2, 164), (32, 3707)])
def test_an_entry_takes_its_stated_bytes(thumbnails, leaves, size):
    assert sum(row.nbytes for row in region(leaves=leaves).entry(thumbnails[0]).values()) == size


@pytest.mark.parametrize("changes", [{}, {"leaves": 1}, {"leaves": 2}, {"regions": 1, "query_threshold": -1}])
def test_a_picture_lies_at_its_baseline_and_is_its_own_first_neighbour(thumbnails, changes):
    method = region(**changes)
    index = method.index(stacked(method, thumbnails))
    code = same_on_every_backend(method.encode, thumbnails[2])
    positions, distances = same_on_every_backend(index.nearest, code, 1)
    assert (positions[0], distances[0]) == (2, method.self_distortion(code))
    positions, gaps = same_on_every_backend(index.neighbours, 2, 10)
    assert (positions[0], gaps[0], len(gaps)) == (2, 0, 6)
    assert index.neighbours(2, 10, int(gaps[3])).positions.tolist() == positions[:4].tolist()


@pytest.mark.parametrize("leaves", [1, 2, 32])
def test_gaps_between_stored_pictures_are_on_the_scale_of_a_querys(thumbnails, leaves):
    method = region(leaves=leaves, query_threshold=1200)
    index, code = method.index(stacked(method, thumbnails)), method.encode(thumbnails[0])
    stored, queried = index.neighbours(0, 6), index.nearest(code, 6)
    gaps = queried.distances[np.argsort(queried.positions)].astype(int) - method.self_distortion(code)
    np.testing.assert_allclose(stored.distances[np.argsort(stored.positions)], gaps, rtol=0.1 if leaves != 2 else 0.35)


def test_only_the_querys_busy_regions_take_more_codewords():
    thumbnail = np.full((3, 128, 128), 128, np.uint8)
    thumbnail[0, 50:60, 100:120] = 255
    assert region(query_threshold=10).encode(thumbnail)[-9:].tolist() == [1, 1, 1, 1, 1, 2, 1, 1, 1]
    assert region(query_threshold=-1).encode(thumbnail)[-9:].tolist() == [4] * 9


def test_facts_give_the_mean_size_of_the_stored_pictures_as_queries(thumbnails):
    method = region()
    facts, sizes = method.facts(stacked(method, thumbnails)), [method.encode(small)[-9:] for small in thumbnails]
    assert 1 < facts["mean_size"] == round(np.mean(sizes), 2) < 4
    assert facts["multiplications_per_block"] == pytest.approx(6 * facts["mean_size"])
    assert 0 < facts["multiplications_per_query"] < facts["multiplications_per_block"] * 4096 * len(thumbnails)


def test_an_empty_gallery_has_no_matches(thumbnails):
    method = region()
    columns = {name: column[:0] for name, column in stacked(method, thumbnails[:1]).items()}
    assert not len(same_on_every_backend(method.index(columns).nearest, method.encode(thumbnails[0]), 3).positions)
    assert "mean_size" not in method.facts(columns)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("regions", value) for value in (0, 3, 25, "9", None)],
        *[("leaves", value) for value in (0, 33, 2.0, True)],
        ("query_threshold", -2),
        ("query_threshold", 2**40),
        ("raw_variance", 1),
        ("linear", np.full(256, 16384, np.uint16)),
        ("linear", np.zeros(255, np.uint16)),
        ("lightness", np.full(4096, 101, np.uint8)),
        ("lightness", None),
    ],
)
def test_an_impossible_parameter_or_table_is_refused_by_name(name, value):
    with pytest.raises(ImpossibleData, match=name):
        load("region", PARAMETERS | {name: value}, TABLES | {name: value})


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("roots", lambda column: column[:, :8]),
        ("children", lambda column: column[:1]),
        ("children", lambda column: column.astype(np.int8)),
        ("slots", lambda column: np.full_like(column, 2)),
        ("used", lambda column: None),
    ],
)
def test_an_impossible_column_is_refused_by_name(thumbnails, name, damage):
    columns = stacked(region(), thumbnails[:2])
    with pytest.raises(ImpossibleData, match=name):
        region().index(columns | {name: damage(columns[name])})


def test_a_code_of_another_gallery_is_refused(thumbnails):
    index = region().index(stacked(region(), thumbnails[:2]))
    for other in (region(leaves=5, query_threshold=-1), region(regions=4)):
        with pytest.raises(UsageError):
            index.nearest(other.encode(thumbnails[0]), 1)
