"""Changes to a gallery file that add nothing: relabelling, removing, and what counts as known."""

from collections.abc import Sequence
from contextlib import suppress

from edge.errors import EdgeError, GalleryError, UsageError
from edge.imaging.folders import entry_name, free_name, label_of, name_of
from edge.imaging.labels import Labels
from edge.jobs import teaching_of
from edge.recognition.confidence import Acceptance
from edge.recognition.recogniser import StoredRecogniser
from edge.store.history import History, renamed_labels
from edge.teaching.changes import Change, changing


def store_acceptance(path: str, acceptance: Acceptance) -> StoredRecogniser:
    with changing(path) as change:
        if change.stored.takes("strictness"):
            raise UsageError(f"{path} inspects, so it has a strictness and no least confidence.")
        change.save(change.stored.data.with_settings(**acceptance._asdict()))
        return change.stored


def store_strictness(path: str, strictness: object) -> StoredRecogniser:
    with changing(path) as change:
        if not change.stored.takes("strictness"):
            raise UsageError(f"{path} does not inspect, so it has a least confidence and no strictness.")
        change.save(teaching_of(change.stored.job).with_strictness(change.stored.data, strictness))
        return change.stored


def _chosen(change: Change, names: Sequence[str], label: str | None, verb: str) -> tuple[list[str], str | None]:
    """The names and the label as they are stored, if none is absent."""
    path, stored, names = change.path, change.stored, list(dict.fromkeys(map(name_of, names)))
    if absent := set(names) - set(stored.names):
        raise GalleryError(
            f"{path} has no entry named {', '.join(sorted(absent))}. Nothing was {verb}. "
            "edge-query info --names lists the entries, and --label takes all of a label."
        )
    if label is not None and not stored.labels.get(name_of(label)):
        raise GalleryError(f"{path} has no label {label}. Nothing was {verb}.")
    return names, label and name_of(label)


def _entries(change: Change, names: Sequence[str], label: str | None) -> dict[str, None]:
    """The named ones, and then those of the label."""
    return dict.fromkeys([*names, *(name for name in change.stored.names if label and label_of(name) == label)])


def relabel(path: str, names: Sequence[str], label: str | None, to: str) -> tuple[StoredRecogniser, dict[str, str]]:
    """Move named entries and those of a label to the label `to`. Returns each one's new name by its old."""
    if not names and label is None:
        raise UsageError("Say what to relabel: names or a label.")
    with changing(path) as change:
        names, label = _chosen(change, names, label, "relabelled")
        if change.stored.takes("marks"):  # its labels belong to marks, not to entries
            new_labels = teaching_of(change.stored.job).relabel(change, names, label, to)
            return change.stored, new_labels
        taken, chosen, new_names = set(change.stored.names), _entries(change, names, label), {}
        labels = Labels(taken - chosen.keys())  # so that a whole label can change its case
        for name in chosen:
            wanted = labels.admitted(entry_name(to, name))
            new_names[name] = name if wanted == name else free_name(wanted, taken)
            taken.add(new_names[name])
        if any(old != new for old, new in new_names.items()):
            before = change.stored.names
            change.save(teaching_of(change.stored.job).learned(change.stored.data.renamed(new_names)))
            with suppress(EdgeError):  # a history that cannot be written keeps the old label, and loses nothing
                History(path).rename(renamed_labels(before, change.stored.names))
        return change.stored, new_names


def remove(
    path: str, names: Sequence[str], label: str | None = None, background: bool = False
) -> tuple[StoredRecogniser, list[str]]:
    """Remove named entries and those of a label: all of them or, if one is absent, none."""
    if not names and label is None and not background:
        raise UsageError("Say what to remove: names, a label or the background.")
    with changing(path) as change:
        names, label = _chosen(change, names, label, "removed")
        old, teaching = change.stored, teaching_of(change.stored.job)
        if background and not old.has_background:
            raise GalleryError(f"{path} has no empty scene. Nothing was removed.")
        if old.takes("marks"):
            gone = teaching.remove(change, names, label)
        else:
            gone = _entries(change, names, label)
            change.save((teaching.without_scene if background else teaching.learned)(old.data.without(gone)))
        return change.stored, list(gone)
