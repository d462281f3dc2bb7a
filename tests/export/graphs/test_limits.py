import dataclasses

import numpy as np
import pytest

from edge import GalleryError
from edge.recognition.tables import TableRecogniser
from export import build as building
from export.convert import save_graph
from export.graphs import limits
from export.graphs.model import model_bytes
from tests.export.graphs.galleries import KINDS, contents_of, repeated
from tests.support import save_scenes


def refused(contents, count, folder, words):
    """Columns of zero stride stand for a gallery that would fill the machine."""
    columns = {name: np.broadcast_to(rows[0], (count, *rows.shape[1:])) for name, rows in contents.columns.items()}
    with pytest.raises(GalleryError, match=f"{count:,} images are too many.*{words}.*msgpack"):
        save_graph(dataclasses.replace(contents, names=["a.jpg"] * count, columns=columns), str(folder / "g.onnx"))
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_a_file_over_protobufs_limit_is_refused_before_it_is_made(tmp_path):
    refused(contents_of("color"), 3_500_000, tmp_path, "its file would take.*limit is 2,147 MB")


def test_a_search_that_would_need_too_much_memory_is_refused(tmp_path):
    refused(contents_of("region"), 2_400_000, tmp_path, "its search would take.*limit is 4,295 MB")


@pytest.mark.parametrize("kind", KINDS)
def test_the_foreseen_size_is_never_less_than_the_real_one(kind):
    small, large = (repeated(contents_of(kind), count) for count in (2000, 4000))
    fixed, size = len(model_bytes(repeated(small, 1))), len(model_bytes(small))
    assert fixed < limits._NODES
    growth = len(model_bytes(large)) - size
    foreseen = limits.file_bytes(TableRecogniser(large), large.names) - limits.file_bytes(
        TableRecogniser(small), small.names
    )
    assert growth == pytest.approx(foreseen, abs=2048)
    assert size <= limits.file_bytes(TableRecogniser(small), small.names)


def test_build_refuses_before_it_encodes(tmp_path, monkeypatch):
    photos = save_scenes(tmp_path / "photos", range(2), range(2))
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    monkeypatch.setattr(building, "assemble", pytest.fail)
    with pytest.raises(GalleryError, match="4 images are too many"):
        building.build([photos], tmp_path / "g.onnx", "color")
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
