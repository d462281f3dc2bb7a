"""All that a gallery holds, as one frozen value, and its place in the file's header and sections."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from edge import methods
from edge.arrays import Array, Arrays, Bytes, checked, checked_integer
from edge.errors import ImpossibleData, UsageError
from edge.imaging.frame import Crop, Frame
from edge.imaging.images import Picture, read_frame
from edge.kernels.topk import NO_LIMIT
from edge.methods import Index, Method
from edge.store.container import read_sections, reading, write_sections
from edge.store.names import Names, join, split

if TYPE_CHECKING:
    from edge.objects.background import Background

_PICTURE_SECTIONS = ("pictures", "pictures.offsets", "pictures.positions")


@dataclass(frozen=True, eq=False)
class GalleryData:
    """columns: the method's entries, stacked in the order of names.
    threshold: the greatest gap at which a query is known. threshold_fixed: the user set it, so it is not fitted.
    pictures: the JPEG of each taught entry, by name. None if they were not read.
    """

    method: Method
    names: Sequence[str]
    columns: Arrays
    crop: Crop | None = None
    threshold: int = 0
    threshold_fixed: bool = False
    pictures: Mapping[str, bytes] | None = field(default_factory=dict)
    background: "Background | None" = None

    @classmethod
    def empty(cls, method: Method, crop: Crop | None = None, background: "Background | None" = None) -> "GalleryData":
        method = method.cutting_out(background is not None and background.cuts_out)
        contents = cls(method, [], {}, crop, method.impostor_gap, background=background)
        blank = contents.entry(contents.thumbnail(Frame((np.zeros((1, 1, 3), np.uint8),))))
        return dataclasses.replace(contents, columns={name: np.asarray(row)[None][:0] for name, row in blank.items()})

    @property
    def cuts_out(self) -> bool:
        """Whether entries are objects cut out of a background. Then each has a row of every column for each turn."""
        return self.background is not None and self.background.cuts_out

    @cached_property
    def index(self) -> Index:
        if self.cuts_out:
            from edge.objects.background import RotatedIndex

            return RotatedIndex(self.method, self.columns)
        return self.method.index(self.columns)

    @property
    def codes(self) -> Arrays:
        """The columns as the method sees them, with a row for each code."""
        from edge.objects.background import flattened

        return flattened(self.columns) if self.cuts_out else self.columns

    @cached_property
    def side(self) -> int:
        """The pixels each way that a picture's cropped part should keep when it is decoded."""
        return max(self.background.size if self.background else self.method.thumbnail_size((1, 1)))

    def frame(self, picture: Picture, crop: Crop | None = None) -> Frame:
        """The part of a picture that counts: what lies in crop, or else in the stored one."""
        if self.background and crop not in (None, self.crop):
            raise UsageError("This gallery has an empty scene, which fits only the stored crop.")
        crop = crop or self.crop
        return read_frame(picture, self.side, crop).cropped(crop)

    def thumbnail(self, frame: Frame) -> Bytes:
        return frame.thumbnail(self.background.size if self.background else self.method.thumbnail_size(frame.size))

    def subject(self, thumbnail: Bytes) -> tuple[Bytes, bool]:
        """What the method encodes of a thumbnail, and whether that shows the empty scene."""
        if self.background is None:
            return thumbnail, False
        segmentation = self.background.segment(thumbnail)
        if self.background.cuts_out:
            (thumbnail,) = segmentation.thumbnails(self.method.thumbnail_size((1, 1)))
        return thumbnail, segmentation.empty

    def entry(self, thumbnail: Bytes) -> Arrays:
        """What is stored of a thumbnail: a row of each column."""
        if self.background is None or not self.background.cuts_out:
            return self.method.entry(thumbnail)
        from edge.objects.background import ROTATIONS

        turned = self.background.segment(thumbnail).thumbnails(self.method.thumbnail_size((1, 1)), ROTATIONS)
        entries = [self.method.entry(view) for view in turned]
        return {name: np.stack([entry[name] for entry in entries]) for name in entries[0]}

    def extended(self, entries: Iterable[tuple[str, Arrays]]) -> "GalleryData":
        """With more named entries at the end. They are packed as they come, so memory grows with the codes."""
        names = list(self.names)
        packed = {name: bytearray(column.tobytes()) for name, column in self.columns.items()}
        for name, entry in entries:
            names.append(name)
            for column, data in packed.items():
                data += entry[column].tobytes()
        columns = {
            name: np.frombuffer(packed[name], column.dtype).reshape(len(names), *column.shape[1:])
            for name, column in self.columns.items()
        }
        return dataclasses.replace(self, names=names, columns=columns)

    def without(self, names: Collection[str]) -> "GalleryData":
        kept = np.array([name not in names for name in self.names], bool)
        return dataclasses.replace(
            self,
            names=[name for name in self.names if name not in names],
            columns={name: column[kept] for name, column in self.columns.items()},
            pictures={name: jpeg for name, jpeg in self.taught.items() if name not in names},
        )

    @property
    def taught(self) -> Mapping[str, bytes]:
        """The pictures, for whoever would lose them by going on without."""
        if self.pictures is None:
            raise ValueError("These contents were read without their pictures.")
        return self.pictures

    def save(self, path: str) -> None:
        """Take the place of the file at path, whole or not at all. Writers that may meet hold `locked(path)`."""
        from edge.store.atomic import atomic_write

        fields = {
            "method": self.method.name,
            "parameters": dict(self.method.parameters),
            "crop": self.crop,
            "threshold": self.threshold,
            "threshold_fixed": self.threshold_fixed,
            "background": self.background and {"cuts_out": self.background.cuts_out},
        }
        taught = self.taught
        positions = [position for position, name in enumerate(self.names) if name in taught] if taught else []
        sections = {
            **{f"table.{name}": table for name, table in self.method.tables.items()},
            **{f"column.{name}": column for name, column in self.columns.items()},
            **Names.of(self.names).sections,
            **(self.background.sections if self.background else {}),
            **join([taught[self.names[position]] for position in positions], "pictures"),
            "pictures.positions": np.array(positions, np.uint32),
        }
        with atomic_write(path) as file:
            write_sections(file, fields, sections)

    @classmethod
    def read(cls, path: str, pictures: bool = True) -> "GalleryData":
        """Read a file and check all that is read. Searching needs no pictures."""
        with reading(path):
            header, sections = read_sections(path, () if pictures else _PICTURE_SECTIONS)
            name, parameters = header.get("method"), header.get("parameters")
            if not isinstance(name, str) or not isinstance(parameters, dict):
                raise ImpossibleData("the header names no method with parameters")
            method, names = methods.load(name, parameters, _group(sections, "table.")), Names(sections)
            background = _background(header.get("background"), sections, method)
            contents = cls(
                method.cutting_out(background is not None and background.cuts_out),
                names,
                _group(sections, "column."),
                stored_crop(header.get("crop")),
                checked_integer(header, "threshold", 0, NO_LIMIT),
                header.get("threshold_fixed") is True,
                _pictures(sections, names) if pictures else None,
                background,
            )
            if len(contents.index) != len(names):
                raise ImpossibleData(f"it has {len(names):,} names for {len(contents.index):,} entries")
            # A writer must fill each column.
            if pictures and contents.columns.keys() != cls.empty(method, None, background).columns.keys():
                raise ImpossibleData(f"it has the columns {', '.join(contents.columns)}")
            return contents


def _group(sections: Arrays, prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in sections.items() if name.startswith(prefix)}


def stored_crop(value: Any) -> Crop | None:
    try:
        return None if value is None else Crop.of(value)
    except UsageError:
        raise ImpossibleData(f"the crop is {value!r}") from None


def _pictures(sections: Arrays, names: Names) -> dict[str, bytes]:
    jpegs = split(sections, "pictures")
    positions = checked(sections, "pictures.positions", np.uint32, (len(jpegs),), below=len(names))
    return {names[position]: jpeg for position, jpeg in zip(positions.tolist(), jpegs, strict=True)}


def _background(settings: Any, sections: Arrays, method: Method) -> "Background | None":
    if settings is None:
        return None
    from edge.objects.background import Background

    if not isinstance(settings, dict) or not isinstance(settings.get("cuts_out"), bool):
        raise ImpossibleData(f"the background is {settings!r}")
    return Background.from_sections(sections, settings["cuts_out"], method)
