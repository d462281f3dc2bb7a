"""The assignment problem on a sparse matrix, by shortest augmenting paths (the Hungarian method, after Jonker and
Volgenant)."""

import heapq
from collections.abc import Sequence

Choices = Sequence[tuple[float, int]]
"""A row's cost and column for each column that it may take. Columns count from 0."""


def assign(rows: Sequence[Choices]) -> dict[int, tuple[int, float]]:
    """The row and the cost of each column that is taken, at the least total cost. A row may take none, at no cost."""
    owners: dict[int, int] = {}
    paid: dict[int, float] = {}  # by column, its owner's cost
    prices: dict[int, float] = {}
    for start, choices in enumerate(rows):
        cost, column = min(choices, default=(0, 0))
        if cost >= 0:
            continue
        if column not in owners:
            owners[column], paid[column] = start, cost
            continue
        # Dijkstra's search from this row to a free column. Column ~row stands for that row taking none.
        heap: list[tuple[float, int, float, int, int | None]]
        heap = [(cost + prices.get(column, 0), column, cost, start, None) for cost, column in (*choices, (0, ~start))]
        heapq.heapify(heap)
        reached: dict[int, tuple[float, float, int, int | None]] = {}
        while True:
            length, column, cost, row, before = heapq.heappop(heap)
            if column in reached:
                continue
            reached[column] = length, cost, row, before
            if column not in owners:
                break
            row, base = owners[column], length - paid[column] - prices.get(column, 0)
            for cost, other in (*rows[row], (0, ~row)):
                if other not in reached:
                    heapq.heappush(heap, (base + cost + prices.get(other, 0), other, cost, row, column))
        for other, (shorter, *_) in reached.items():
            prices[other] = prices.get(other, 0) + length - shorter
        step: int | None = column
        while step is not None:
            _, paid[step], owners[step], step = reached[step]
    return {column: (row, paid[column]) for column, row in owners.items() if column >= 0}
