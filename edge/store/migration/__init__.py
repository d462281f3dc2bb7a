"""Opening the files of every released format version. What only an older version needs is in this folder alone.

Each version's module turns a file's fields and sections into those of the next version. A file stays as it is until
its first change.
"""

import dataclasses
from typing import Any

from edge.store import container, schema
from edge.store.data import GalleryData
from edge.store.migration import version_2
from edge.store.names import Names
from edge.store.schema import descriptions_in


class Reader(container.Reader):
    """It also reads the container of version 1, which has no log."""

    def _contents(self, header: dict[str, Any], end: int) -> tuple[container.Commit | None, dict[str, Any]]:
        if self.version > 1:
            return super()._contents(header, end)
        from edge.store.migration import version_1

        return None, version_1.manifest(self, header, end)


def data_in(file: container.Reader) -> GalleryData[Any]:
    """Read and check all but the pictures, and the columns' values, which a recogniser checks."""
    fields, sections = file.fields, file.arrays(skip=["pictures", "pictures.places", schema.DESCRIPTIONS])
    if file.version == 1:
        from edge.store.migration import version_1

        fields, sections, pictures = version_1.upgraded(file, sections)
    else:
        pictures = schema.pictures_in(file, Names(sections))
    if file.version <= 2:
        fields, sections = version_2.upgraded(fields, sections), version_2.with_embedding_first(fields, sections)
    data = dataclasses.replace(schema.data_of(fields, sections, pictures), descriptions=descriptions_in(file))
    if data.job == "version 1 objects":
        from edge.store.migration.version_1_objects import with_maps

        return with_maps(data, sections)
    return data
