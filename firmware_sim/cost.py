"""From counts to estimates. docs/simulator.md gives the assumptions, and docs/benchmarks.md how far off they are.

The counts come from four-way LRU caches. A miss just past a recent one is streaming. Any other is near if the L2 has
the line, and otherwise far. Debian's ARMv6 port does floating point in software, which adds a little on `pi-zero`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from firmware_sim.boards import Board, Chip
from firmware_sim.counting import Counts


class Range(NamedTuple):
    low: float
    high: float

    @classmethod
    def total(cls, parts: Iterable["Range"]) -> "Range":
        lows, highs = zip(*parts, strict=True)
        return cls(sum(lows), sum(highs))

    @property
    def middle(self) -> float:
        """The geometric mean, which is off by the same factor from both ends."""
        return (self.low * self.high) ** 0.5

    def times(self, low: float, high: float) -> "Range":
        return Range(self.low * low, self.high * high)


class Parts(NamedTuple):
    """Milliseconds for each kind of work, if nothing overlapped."""

    computing: Range
    streaming: Range
    misses: Range


# A core's rate, as a multiple of its 7-zip rating. On a Zero and a Zero 2 W, 7-zip's own two halves lie this far apart.
_SLOWEST, _FASTEST = 0.7, 1.3


def parts_of(counts: Counts, board: Board | Chip) -> Parts:
    computing = counts.instructions / (board.mips * 1000)
    computed = Range(computing / _FASTEST, computing / _SLOWEST)
    if isinstance(board, Chip):  # its rate allows for its flash and its RAM
        return Parts(computed, Range(0, 0), Range(0, 0))
    if counts.traffic is None:  # unmeasured: from nothing to as much again as the computing
        return Parts(computed, Range(0, 0), Range(0, computed.high))
    streamed, near, far = counts.traffic
    copying = streamed / (board.copy_mb_s * 1000)
    missing = (near * board.near_miss_ns + far * board.far_miss_ns) / 1e6
    # At best, reading is twice as fast as copying, and two misses are served at once.
    return Parts(computed, Range(copying / 2, copying), Range(missing / 2, missing))


def milliseconds(counts: Counts, board: Board | Chip, stage: str = "") -> Range:
    """At best, streaming hides behind computing; at worst, nothing overlaps. A stage may have a correction."""
    computing, streaming, misses = parts = parts_of(counts, board)
    modelled = Range(max(computing.low, streaming.low) + misses.low, Range.total(parts).high)
    if stage in board.corrections:
        return Range(modelled.middle, modelled.middle).times(*board.corrections[stage])
    return modelled


def busy_watts(board: Board | Chip) -> Range:
    """What one busy core adds to the idle board: its share of full load, or twice that, since it wakes the memory."""
    share = (board.busy_watts - board.idle_watts) / board.cores
    return Range(share, share * min(2, board.cores))


def millijoules(time: Range, board: Board | Chip) -> Range:
    """What the whole board uses in this time, with one core busy."""
    added = busy_watts(board)
    return time.times(board.idle_watts + added.low, board.idle_watts + added.high)


def watts(query: Range, fps: float, board: Board | Chip) -> Range:
    """The board's mean power while it answers fps frames a second, or as many as it can."""
    added = busy_watts(board).times(*(min(1, ms * fps / 1000) for ms in query))
    return Range(board.idle_watts + added.low, board.idle_watts + added.high)
