"""From a gallery's data or file to the recogniser for its job."""

from typing import Any

from edge.errors import GalleryError
from edge.jobs import recognition_of
from edge.recognition.recogniser import Recogniser, StoredRecogniser
from edge.recognition.tables import TableRecogniser
from edge.store import migration
from edge.store.container import Reader, reading
from edge.store.data import GalleryData


def recogniser_of(data: GalleryData[Any], file: Reader | None = None) -> StoredRecogniser:
    return recognition_of(data.job).recogniser(data, file)


def open_stored(path: str) -> StoredRecogniser:
    """Read and check all of a msgpack file but its pictures, which stay there until they are asked for."""
    with reading(path):
        file = migration.Reader(path)
        return recogniser_of(migration.data_in(file), file)


def as_tables(recogniser: Recogniser, path: str | None) -> TableRecogniser:
    """Refuse a gallery whose job ranks no entries."""
    if not isinstance(recogniser, TableRecogniser):
        raise GalleryError(f"{path or 'The gallery'} is for the {recogniser.job} job, which cannot do that.")
    return recogniser


def check_every_byte(stored: StoredRecogniser, path: str) -> None:
    """Refuse damage in the parts of a gallery's file that a search does not read."""
    with reading(path):
        stored.check_columns()
        try:
            migration.Reader(path).check_all()
        except GalleryError as error:
            for _ in stored.data.pictures.values():  # a damaged one raises with its name, so that it can be removed
                pass
            remedy = "No entry or picture is affected, and edge-query recover writes a sound copy."
            raise GalleryError(error.cause, remedy) from None
