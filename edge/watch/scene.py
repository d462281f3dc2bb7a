"""Telling the user when a fixed camera's scene stops being the one that was taught."""

from edge.engine.segment import MOST_OBJECTS
from edge.errors import Note

_NOTES = {
    "ok": "The scene matches the taught one again.",
    "changed": "The scene no longer matches the taught one, so nothing is found. "
    "Check the lens, the light and the aim, or teach it with edge-query add --background.",
    "crowded": f"The scene has over {MOST_OBJECTS} objects, and only the largest are followed. Clear it, or crop it.",
}
_FIRST_QUIET, _LONGEST_QUIET = 0.1, 600  # seconds after a note, doubling, so that a flapping scene floods no log


class SceneNotes:
    """Says each state of the scene once it is steady. One that comes in a quiet time is said after it, if it lasts."""

    def __init__(self, on_note: Note) -> None:
        self._on_note, self._said, self._frames = on_note, "ok", 0
        self._quiet, self._since = _FIRST_QUIET / 2, float(_LONGEST_QUIET)

    def see(self, scene: str, seconds: float, steady: int) -> None:
        self._since += seconds
        self._frames = 0 if scene == self._said else self._frames + 1
        if self._frames >= steady and self._since >= self._quiet:
            self._on_note(_NOTES[scene])
            self._said, self._frames, self._since = scene, 0, 0.0
            self._quiet = min(2 * self._quiet, _LONGEST_QUIET)
