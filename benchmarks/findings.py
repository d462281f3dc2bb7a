"""What a part returns: Markdown tables, with each figure beside its floor and target."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from export.evaluation.tables import table


@dataclass(frozen=True)
class Findings:
    tables: Sequence[str]
    plotted: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Figures for the plot of quality against cost: by measure, then by system."""


class Goal(NamedTuple):
    """A measured value, the floor that it must reach and the target that it aims for."""

    what: str
    value: float
    form: str = "{:.1f}×"
    """The format of the value, the floor and the target."""
    floor: float | None = None
    target: float | None = None
    at_most: bool = False
    """Whether less is better."""

    def reaches(self, bound: float | None) -> bool:
        return bound is None or (self.value <= bound if self.at_most else self.value >= bound)

    @property
    def bounds(self) -> dict[str, str]:
        """The floor and the target that it has, as text. One that is missed says so, and a floor in bold."""
        texts = {}
        for kind, bound, missed in ("floor", self.floor, "**missed**"), ("target", self.target, "missed"):
            if bound is not None:
                text = "≤ " * self.at_most + self.form.format(bound)
                texts[kind] = text if self.reaches(bound) else f"{text} {missed}"
        return texts

    @property
    def cell(self) -> str:
        """The value and its bounds, for a table of other figures."""
        bounds = ", ".join(f"{kind} {text}" for kind, text in self.bounds.items())
        return self.form.format(self.value) + (bounds and f" ({bounds})")


def goals_table(goals: Iterable[Goal]) -> str:
    """A row for each goal, and a column for each kind of bound that any has."""
    rows = [(goal.what, goal.form.format(goal.value), goal.bounds) for goal in goals]
    kinds = [kind for kind in ("floor", "target") if any(kind in bounds for *_, bounds in rows)]
    cells = ([what, value, *(bounds.get(kind, "") for kind in kinds)] for what, value, bounds in rows)
    return table(["", "measured", *kinds], cells)


def goals_grid(columns: Mapping[str, Iterable[Goal]]) -> str:
    """The same goals, measured in several cases: a column for each case."""
    rows = zip(*columns.values(), strict=True)
    return table(["", *columns], ([row[0].what, *(goal.cell for goal in row)] for row in rows))


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits."""
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.0009995 else ("µs", 1e6)
    return f"{seconds * scale:#.3g}".rstrip(".") + f" {unit}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"
