"""What a part returns: Markdown tables, with each figure beside its floor and target."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from export.evaluation.tables import table


@dataclass(frozen=True)
class Findings:
    tables: Sequence[str]
    headline: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Figures for the README's table and plot: by measure, then by system."""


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
    def verdict(self) -> str:
        if not self.reaches(self.floor):
            return "**floor missed**"
        if self.target is None:
            return "" if self.floor is None else "floor met"
        return "target met" if self.reaches(self.target) else "target missed"


def goals_table(goals: Iterable[Goal]) -> str:
    def bound(goal: Goal, value: float | None) -> str:
        return "" if value is None else f"{'≤' if goal.at_most else '≥'} {goal.form.format(value)}"

    rows = ([g.what, g.form.format(g.value), bound(g, g.floor), bound(g, g.target), g.verdict] for g in goals)
    return table(["", "measured", "floor", "target", ""], rows)


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits."""
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.0009995 else ("µs", 1e6)
    return f"{seconds * scale:#.3g}".rstrip(".") + f" {unit}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"
