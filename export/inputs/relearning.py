"""What the builds share that learn just as the device does: their galleries, and the check that nothing is lost."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from edge.errors import GalleryError, UsageError
from edge.jobs import JOBS
from edge.recognition.opening import open_stored
from edge.store.data import GalleryData, name_digest
from export.inputs.sources import some


def sorted_out(sources: Sequence[str]) -> tuple[list[str], list[str]]:
    """The galleries, and the folders and photos."""
    galleries = [path for path in sources if path.lower().endswith(".msgpack")]
    return galleries, [path for path in sources if path not in galleries]


def is_asked_for(job: str, method: str | None, sources: Sequence[str]) -> bool:
    """By its method's name, or by the first gallery among the sources."""
    if method:
        return method == JOBS[job].method
    return any(open_stored(path).job == job for path in sorted_out(sources)[0][:1])


def opened(path: str, job: str) -> GalleryData[Any]:
    if (stored := open_stored(path)).job != job:
        raise GalleryError(f"{path} is for the {stored.job} job, and not for the {job} job.", "Choose another name.")
    return stored.data


def replaced(output: str, job: str) -> GalleryData[Any] | None:
    """The gallery that is there now."""
    if not sorted_out([output])[0]:
        raise UsageError(f"For the {job} job, a gallery's name must end in .msgpack, and {output} does not.")
    return opened(output, job) if os.path.exists(output) and os.path.getsize(output) else None


def check_nothing_lost(output: str, old: GalleryData[Any], new: GalleryData[Any], entries: Iterable[str]) -> None:
    """entries: the names of the old gallery's that the new one lacks, or has otherwise."""
    lost = [*entries, *["the empty scene"] * bool(old.background and not new.background)]
    added = sorted(set(new.names) - set(old.names))
    lost += [f"the removal of {name}" for name in added if name_digest(name) in old.removed]
    if lost:
        raise GalleryError(
            f"{output} would lose {some(lost)}.", "Give it as one of the sources, or choose another name."
        )
