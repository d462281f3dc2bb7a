"""The gallery as the page uses it: what it holds, what it answers, and each change that a person can make."""

import dataclasses
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import EdgeError, GalleryError, OnError, UsageError, stop
from edge.gallery import Gallery
from edge.imaging.folders import CameraPhoto, Photo, entry_name, label_of
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame
from edge.imaging.kept import kept_picture
from edge.imaging.labels import Labels
from edge.jobs import JOBS, teaching_of
from edge.methods import DEFAULT
from edge.recognition.confidence import Acceptance
from edge.recognition.findings import confusions, left_out_of
from edge.recognition.recogniser import StoredRecogniser
from edge.results import Enrolment, Point, Result
from edge.store.data import GalleryData
from edge.teaching import editing, enrolment, entries
from edge.teaching.cropping import set_crop
from edge.tracking.line import Line
from edge.watch.followed import Followed
from edge.watch.watcher import Watcher, stored_line
from edge.web.held import Batch
from edge.web.history import History
from edge.web.pictures import entry_json

STATIC = Path(__file__).with_name("static")
PAGE_JOBS = sorted(file.stem for file in (STATIC / "jobs").glob("*.js"))

LONGEST_LABEL = 100


def checked_label(text: object) -> str:
    label = text.strip() if isinstance(text, str) else ""
    if not 0 < len(label) <= LONGEST_LABEL or any(unicodedata.category(c) in ("Cc", "Cs") for c in label):
        raise UsageError(f"A label is one line of 1 to {LONGEST_LABEL} characters.")
    return label


def _check_line(line: Line | None, crop: Crop | None) -> None:
    if line and crop:
        points = np.linspace(line[:2], line[2:], 100)
        if not ((points >= crop[:2]) & (points <= crop[2:])).all(axis=1).any():
            raise UsageError("The counting line would lie outside the crop, where nothing is seen. Move it first.")


class Library:
    """Any thread may read it. One thread makes the changes, and the watcher has each from its next frame."""

    def __init__(self, followed: Followed, watcher: Watcher) -> None:
        assert followed.gallery.path
        self.path, self.followed, self.watcher = followed.gallery.path, followed, watcher
        self.history = History(self.path)
        self.step, self.undo = self.history.step, self.history.undo

    @property
    def gallery(self) -> Gallery:
        return self.followed.gallery

    def refresh(self) -> None:
        """Take up any change to the file. With no frames, the loop would hold the old one open for ever."""
        self.followed.look()
        if self.followed.reloaded():
            self.watcher.gallery = self.gallery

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
    def data(self) -> GalleryData[Any] | None:
        """None for an ONNX graph."""
        return stored.data if isinstance(stored := self.gallery.recogniser, StoredRecogniser) else None

    @property
    def job(self) -> str | None:
        """The one that the page leads. None for a new gallery, until a person has chosen.

        A gallery does `objects` only once it has an empty scene, so until then that choice is a setting.
        """
        recogniser, data = self.gallery.recogniser, self.data
        if recogniser.job != "whole":
            return recogniser.job if recogniser.job in PAGE_JOBS else "objects"
        if data and (chosen := data.settings.get("chosen")) in ("whole", "objects"):
            return str(chosen)
        return "whole" if recogniser.names or recogniser.has_background or not data else None

    @property
    def revision(self) -> int:
        """A number that changes whenever `summary` may have."""
        return hash((self.followed.revision, self.watcher.settings.line, self.crop, self.acceptance)) % 2**31

    def search(self, picture: Picture, k: int | None = None) -> Result:
        settings = self.watcher.settings
        return self.gallery.search(picture, k or settings.k, settings.crop, settings.threshold, settings.min_confidence)

    def summary(self) -> dict[str, Any]:
        revision, gallery, undo = self.revision, self.gallery, self.history.last
        names, pictures = gallery.recogniser.names_by_label(), gallery.pictures()
        covers = {label: name for label, own in names.items() for name in own if name in pictures}
        left_out = left_out_of(self.data) if self.data else {}
        return {
            "revision": revision,
            "name": os.path.basename(self.path),
            "job": self.job,
            "jobs": PAGE_JOBS,
            "changeable": self.data is not None,
            "entries": len(gallery),
            "labels": [
                {
                    "label": label,
                    "entries": len(names[label]),
                    "cover": entry_json(covers[label], gallery) if label in covers else None,
                    "left_out": left_out[label]._asdict() if label in left_out else None,
                }
                for label in sorted(names, key=lambda label: (label is None, (label or "").casefold()))
            ],
            "advice": [confusion.sentence for confusion in confusions(left_out)],
            "empty_scene": gallery.recogniser.has_background,
            "crop": self.crop,
            "crop_cuts": JOBS[gallery.recogniser.job].crops_lessons,
            "line": self.line,
            **self.acceptance._asdict(),
            "undo": undo and undo.what,
            "undo_step": undo and undo.id,
        }

    def entries(self, label: str | None) -> list[dict[str, Any]]:
        """The newest first."""
        gallery = self.gallery
        return [entry_json(name, gallery) for name in reversed(gallery.recogniser.names_by_label().get(label, []))]

    def check_crop(self) -> None:
        """Call it before teaching from the view."""
        if self.crop != self.gallery.crop:
            raise GalleryError("The view has the crop of --crop, and the gallery has another.", "Save the crop first.")

    def start(self, job: object) -> dict[str, Any]:
        """Give a gallery that has no entries another job. It keeps its camera's settings, and any crop it can."""
        if not isinstance(job, str) or job not in PAGE_JOBS:
            raise UsageError(f"The jobs are {', '.join(PAGE_JOBS)}.")
        with self.step("choosing the job") as change:
            old = change.stored.data
            if old.names:
                raise GalleryError("This gallery has been taught, so it keeps its job.", "Serve a new file.")
            crop = old.crop if "crop" in JOBS[job].takes else None
            new = teaching_of(job).started(JOBS[job].method or DEFAULT, crop)
            if new.job == old.job == "whole" and not old.background:  # it may have a backbone, or a trained model
                new = old
            chosen = job if new.job == "whole" else None
            change.save(new.with_settings(camera=old.settings.get("camera"), chosen=chosen))
        return {"job": job}

    def admitted(self, text: object, renaming: str | None = None) -> str | None:
        """A label as it would be stored. renaming: the one whose place it takes."""
        others = (f"{label}/" for label in self.gallery.labels if label != renaming)
        return label_of(Labels(others).admitted(f"{checked_label(text)}/"))

    def _name(self, picture: Picture, label: str | None, name: str | None) -> str:
        return entry_name(label, checked_label(name[-LONGEST_LABEL:]) if name else enrolment.default_name(picture))

    def _enrol(self, what: str, photos: Iterable[Photo], on_error: OnError, at: Point | None = None) -> Enrolment:
        self.check_crop()
        with self.step(f"teaching {what}"):
            names, warnings = enrolment.enrol(self.path, photos, on_error, at=at)[1]
        return Enrolment(names, [warning for warning in warnings if not isinstance(warning, entries.Pointed)])

    def teach(
        self, picture: Picture, label: str, name: str | None = None, at: Point | None = None, from_camera: bool = False
    ) -> Enrolment:
        photo = (CameraPhoto if from_camera else Photo)(self._name(picture, label, name), picture)
        return self._enrol(label, [photo], stop, at if self.gallery.recogniser.has_background else None)

    def stage(
        self, batch: Batch, picture: Picture, label: str | None, name: str | None, at: Point | None, distinct: bool
    ) -> None:
        """Put a picture in a batch, if it can be read. distinct: and if it is unlike the others there."""
        crop = self.crop
        if distinct and not batch.views.keep_if_new(picture, crop):
            return
        if at or not isinstance(picture, bytes):
            picture = kept_picture(picture, crop, crop.inner(at) if crop and at else at)
        read_frame(picture, 1)
        batch.add(self._name(picture, label and self.admitted(label), name), picture)

    def teach_batch(self, batch: Batch) -> Enrolment:
        """A photo that is refused is named in a warning, and stops no other."""
        labels, refused = set(map(label_of, batch.names)), list[EdgeError]()
        what = f"{len(labels)} labels" if len(labels) > 1 else next(iter(labels), None) or "photos"
        names, warnings = self._enrol(what, batch, refused.append)
        return Enrolment(names, [*map(str, refused), *warnings])

    def teach_scene(self, picture: Picture, replace: bool) -> Enrolment:
        """replace: in the place of the empty scene that it has. Otherwise the picture is one more look of that."""
        self.check_crop()
        with self.step("capturing the empty scene") as change:
            if replace and change.stored.has_background:
                editing.remove(self.path, [], background=True)
            return enrolment.enrol(self.path, [Photo("This view", picture)], stop, background=True)[1]

    def relabel(self, names: Sequence[str], label: str | None, to: str) -> dict[str, str]:
        with self.step(f"renaming {label}" if label else f"moving pictures to {to}"):
            return editing.relabel(self.path, names, label, to)[1]

    def remove(self, names: Sequence[str], label: str | None, background: bool) -> list[str]:
        with self.step("forgetting the empty scene" if background else f"removing {label or 'pictures'}"):
            return editing.remove(self.path, names, label, background)[1]

    def set(self, values: Mapping[str, Any]) -> None:
        """Store any of crop, line and min_confidence, which then hold in the place of the command's options."""
        words = {"crop": "the crop", "line": "the line", "min_confidence": "the least confidence"}
        if not values or values.keys() - words.keys():
            raise UsageError(f"The settings are {', '.join(words)}.")
        crop, line = values.get("crop", self.crop), values.get("line", self.line)
        crop, line = None if crop is None else Crop.of(crop), None if line is None else Line.of(line)
        if values.keys() & {"crop", "line"}:
            _check_line(line, crop)
        acceptance = Acceptance.of(None, values.get("min_confidence"))
        dropped: dict[str, Any] = dict.fromkeys(values)
        with self.step(f"changing {' and '.join(map(words.__getitem__, values))}") as change:
            if "crop" in values:
                set_crop(self.path, crop)
            if "line" in values:
                change.save(change.stored.data.with_settings(line=line and list(line)))
            if "min_confidence" in values:
                editing.store_acceptance(self.path, acceptance)
                dropped["threshold"] = None
        self.refresh()
        settings = dataclasses.replace(self.watcher.settings, **dropped)
        self.watcher.gallery, self.watcher.settings = self.gallery, settings
