"""What a method offers beyond `Method` if it finds where stored pictures lie in a frame."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from edge.arrays import Array, Arrays, Bytes
from edge.engine.topk import Ranking
from edge.methods import Method

Corners = Sequence[tuple[float, float]]


class Placement(NamedTuple):
    """ranking: the entries nearest to what lies at one place: k, or all that may lie there.
    corners: the first entry's, clockwise from its top left, in the thumbnail's pixels. None if it has no place at all.
    """

    ranking: Ranking
    corners: Corners | None


Refute = Callable[[Ranking, Mapping[int, Corners]], set[int]]
"""Given a place's ranking, and the corners of the entries that nearly tie there, the positions of those to rule out."""


def area_of(corners: Corners) -> float:
    """Of a polygon, by the shoelace formula. It is positive if the corners go clockwise in a picture."""
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], *corners[:1]], strict=True)) / 2


@runtime_checkable
class Locator(Method, Protocol):
    """Its codes vary in length, and it takes a whole frame, so it has no use for an empty scene."""

    @property
    def side(self) -> int:
        """The pixels each way that a picture should keep when it is decoded."""

    @property
    def even_gap(self) -> int:
        """The gap at which a thing is as likely there as not. Its gaps need no cohort to be judged by."""

    def finds_again(self, thumbnail: Bytes, entry: Arrays) -> bool:
        """Whether a picture shows enough for its entry to be found."""


class LocatingIndex(Protocol):
    """A `Locator`'s index."""

    def locate(self, code: Array, k: int, refute: Refute) -> list[Placement]:
        """Each thing that may be there, or else one placement with no corners. The index must have entries."""
