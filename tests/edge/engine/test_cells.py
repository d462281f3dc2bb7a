import numpy as np
import pytest

from edge.engine import backend

means = backend.kernel("evq_cell_means", "iaiiia")
energies = backend.kernel("evq_cell_energies", "iaiiiaa")
boxes = backend.kernel("evq_cell_boxes", "iaiiiaa")

pytestmark = [
    pytest.mark.parametrize("simd", range(len(backend.available()))),
    pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 5), (9, 77)]),
]


def noise(rows, columns):
    return np.random.default_rng(0).integers(0, 256, (rows, columns), np.uint8)


@pytest.mark.parametrize("side", [1, 2, 4])
def test_a_cell_has_the_mean_and_the_energies_of_its_samples(simd, rows, columns, side):
    def summed(values):
        return values.reshape(rows, side, columns, side).sum((1, 3))

    plane, scratch = noise(rows * side, columns * side), np.empty(6 * columns * side, np.uint16)
    mean, energy = np.empty((rows, columns), np.uint8), np.empty((6, rows, columns), np.uint16)
    means(simd, plane, columns, rows, side, mean)
    energies(simd, plane, columns, rows, side, scratch, energy)

    p = np.pad(plane.astype(int), 1, "edge")
    left, right, upper, lower = p[1:-1, :-2], p[1:-1, 2:], p[:-2, 1:-1], p[2:, 1:-1]
    spot = plane - ((left + right + 1) // 2 + (upper + lower + 1) // 2 + 1) // 2
    edges = right - left, p[2:, 2:] - p[:-2, :-2], lower - upper, p[:-2, 2:] - p[2:, :-2]
    assert np.array_equal(mean, (summed(plane.astype(int)) + side * side // 2) // side**2)
    assert np.array_equal(energy, [summed(each) for each in (*np.abs(edges), spot.clip(0), (-spot).clip(0))])


@pytest.mark.parametrize("radius", [0, 2, 15])
def test_a_box_is_the_mean_of_the_cells_around_and_repeats_the_edge(simd, rows, columns, radius):
    cells, out = noise(rows, columns), np.empty((rows, columns), np.uint8)
    boxes(simd, cells, columns, rows, radius, np.empty(columns + 31, np.uint16), out)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(cells, radius, "edge"), (2 * radius + 1,) * 2)
    assert np.abs(out - windows.mean((2, 3))).max() < 0.53
