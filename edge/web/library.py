"""The gallery as the page uses it: what it holds, what it answers, and each change that a person can make."""

import dataclasses
import os
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from edge.errors import GalleryError, UsageError, stop
from edge.gallery import Gallery
from edge.imaging.folders import Photo, entry_name, label_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture
from edge.recognition.confidence import Acceptance
from edge.recognition.tables import TableRecogniser
from edge.results import Enrolment, Point, Result
from edge.sources.capture import CameraSettings
from edge.sources.selection import Views
from edge.sources.stored_camera import store_camera
from edge.teaching import editing, enrolment, entries
from edge.teaching.cropping import set_crop
from edge.tracking.line import Line
from edge.watch.followed import Followed
from edge.watch.watcher import Watcher, stored_line
from edge.web.history import History

LONGEST_LABEL = 100


def checked_label(text: object) -> str:
    label = text.strip() if isinstance(text, str) else ""
    if not 0 < len(label) <= LONGEST_LABEL or any(unicodedata.category(c) in ("Cc", "Cs") for c in label):
        raise UsageError(f"A label is one line of 1 to {LONGEST_LABEL} characters.")
    return label


class Library:
    """Any thread may read it. One thread makes the changes, and the watcher has each from its next frame."""

    def __init__(self, followed: Followed, watcher: Watcher) -> None:
        assert followed.gallery.path
        self.path, self.followed, self.watcher = followed.gallery.path, followed, watcher
        self._history = History(self.path)
        self._batch: tuple[str | None, Views] = None, Views()

    @property
    def gallery(self) -> Gallery:
        return self.followed.gallery

    def refresh(self) -> None:
        """Take up any change to the file."""
        self.followed.look()

    @property
    def crop(self) -> Crop | None:
        return self.watcher.settings.crop or self.gallery.crop

    @property
    def line(self) -> Line | None:
        return self.watcher.settings.line or stored_line(self.gallery)

    @property
    def acceptance(self) -> Acceptance:
        settings = self.watcher.settings
        return Acceptance(settings.threshold, settings.min_confidence).over(self.gallery.recogniser.acceptance)

    @property
    def cuts_out(self) -> bool:
        """Whether objects are cut out of an empty scene, so that a point chooses one to teach."""
        return self.gallery.recogniser.job == "objects"

    @property
    def revision(self) -> int:
        """A number that changes whenever `summary` may have."""
        return hash((self.followed.revision, self.watcher.settings.line, self.crop, self.acceptance)) % 2**31

    def search(self, picture: Picture, k: int | None = None) -> Result:
        settings = self.watcher.settings
        return self.gallery.search(picture, k or settings.k, settings.crop, settings.threshold, settings.min_confidence)

    def summary(self) -> dict[str, Any]:
        revision, gallery = self.revision, self.gallery
        counts, covers = Counter(map(label_of, gallery.names)), {label_of(name): name for name in gallery.pictures()}
        return {
            "revision": revision,
            "name": os.path.basename(self.path),
            "changeable": isinstance(gallery.recogniser, TableRecogniser),
            "entries": len(gallery),
            "labels": [
                {"label": label, "entries": counts[label], "cover": covers.get(label)}
                for label in sorted(counts, key=lambda label: (label is None, (label or "").casefold()))
            ],
            "empty_scene": gallery.recogniser.has_background,
            "cuts_out": self.cuts_out,
            "locates": gallery.recogniser.job == "keypoints",
            "crop": self.crop,
            "line": self.line,
            **self.acceptance._asdict(),
            "undo": self._history.last,
        }

    def entries(self, label: str | None) -> list[dict[str, Any]]:
        """The newest first."""
        gallery = self.gallery
        names, pictures = [name for name in gallery.names if label_of(name) == label], gallery.pictures()
        return [{"name": name, "pictured": name in pictures} for name in reversed(names)]

    def _check_crop(self) -> None:
        if self.crop != self.gallery.crop:
            raise GalleryError("The view has the crop of --crop, and the gallery has another.", "Save the crop first.")

    def teach(
        self, picture: Picture, label: str, name: str | None, at: Point | None, batch: str | None, distinct: bool
    ) -> Enrolment:
        """batch: as in `History.step`. distinct: leave the picture out if it is like another of its batch."""
        self._check_crop()
        if batch is None or batch != self._batch[0]:
            self._batch = batch, Views()
        if distinct and not self._batch[1].keep_if_new(picture, self.crop):
            return Enrolment([], [])
        photo = Photo(entry_name(label, name or enrolment.default_name(picture)), picture)
        with self._history.step(f"teaching {label}", batch):
            names, warnings = enrolment.enrol(self.path, [photo], stop, at=at if self.cuts_out else None)[1]
        return Enrolment(names, [warning for warning in warnings if not isinstance(warning, entries.Pointed)])

    def teach_scene(self, picture: Picture, replace: bool) -> Enrolment:
        """replace: in the place of the empty scene that it has. Otherwise the picture is one more look of that."""
        self._check_crop()
        with self._history.step("capturing the empty scene") as change:
            is_new = replace or not change.tables.has_background
            if replace and change.tables.has_background:
                editing.remove(self.path, [], background=True)
            is_first = is_new and not change.tables.names
            done = enrolment.enrol(self.path, [Photo("This view", picture)], stop, background=True)[1]
        if is_first:  # so far it has counted only the whole view, as an unknown thing
            self.refresh()
            self.watcher.gallery, self.watcher.counts = self.gallery, {}
        return done

    def relabel(self, names: Sequence[str], label: str | None, to: str) -> dict[str, str]:
        with self._history.step(f"renaming {label}" if label else f"moving pictures to {to}"):
            return editing.relabel(self.path, names, label, to)[1]

    def remove(self, names: Sequence[str], label: str | None, background: bool) -> list[str]:
        with self._history.step("forgetting the empty scene" if background else f"removing {label or 'pictures'}"):
            return editing.remove(self.path, names, label, background)[1]

    def set(self, values: Mapping[str, Any]) -> None:
        """Store any of crop, line and min_confidence, which then hold in the place of the command's options."""
        words = {"crop": "the crop", "line": "the line", "min_confidence": "the least confidence"}
        if not values or values.keys() - words.keys():
            raise UsageError(f"The settings are {', '.join(words)}.")
        crop, line = values.get("crop"), values.get("line")
        crop, line = None if crop is None else Crop.of(crop), None if line is None else Line.of(line)
        acceptance, had_line = Acceptance.of(None, values.get("min_confidence")), bool(self.line)
        dropped: dict[str, Any] = dict.fromkeys(values)
        with self._history.step(f"changing {' and '.join(map(words.__getitem__, values))}") as change:
            if "crop" in values:
                set_crop(self.path, crop)
            if "line" in values:
                change.save(change.tables.data.with_settings(line=line and list(line)))
            if "min_confidence" in values:
                editing.store_acceptance(self.path, acceptance)
                dropped["threshold"] = None
        self.refresh()
        settings = dataclasses.replace(self.watcher.settings, **dropped)
        self.watcher.gallery, self.watcher.settings = self.gallery, settings
        if bool(self.line) != had_line:  # arrivals and crossings do not add up
            self.watcher.counts = {}

    def keep_camera(self, settings: CameraSettings) -> None:
        with self._history.step(None):
            store_camera(self.path, settings)

    def undo(self) -> str:
        return self._history.undo()
