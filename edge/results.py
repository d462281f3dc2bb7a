"""What a search returns."""

from typing import Any, NamedTuple


class Match(NamedTuple):
    name: str
    label: str | None
    distance: int


class Result(NamedTuple):
    """known: the first match is near enough to be the same thing.
    label: the first match's, or None unless known.
    matches: the nearest k, known or not.
    empty: the picture shows the taught empty scene.
    gap: the first match's, which the threshold bounds. None if the gallery has no entries.
    """

    known: bool
    label: str | None
    matches: list[Match]
    empty: bool = False
    gap: int | None = None

    def as_json(self) -> dict[str, Any]:
        matches = [{"name": name, "label": label, "distance": distance} for name, label, distance in self.matches]
        return {"known": self.known, "label": self.label, "empty": self.empty, "matches": matches}

    @property
    def verdict(self) -> str:
        """For people: the label, or the first match's name if it has none, or why there is no answer."""
        if self.known:
            return self.label or self.matches[0].name
        return "(nothing there)" if self.empty else "(unknown)"
