import pytest

from edge import Gallery
from edge.sources.originals import Originals
from export.build import build
from tests.support import save_scenes


def test_a_relabelled_entry_still_finds_the_photo_that_it_was_built_from(tmp_path):
    build([save_scenes(tmp_path / "photos", range(2), [0])], tmp_path / "g.msgpack", "color")
    gallery = Gallery.open(tmp_path / "g.msgpack")
    gallery.relabel("thing0/0.jpg", to="other")
    for sources in [], [str(tmp_path / "photos")]:
        assert Originals(gallery, sources, [], pytest.fail).picture("other/0.jpg") == str(
            tmp_path / "photos/thing0/0.jpg"
        )
