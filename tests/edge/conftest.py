import shutil

import pytest

from edge.folders import find_photos
from edge.teaching import Photo, teach
from tests.support import save_scenes


@pytest.fixture(scope="session")
def taught_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    photos = save_scenes(folder / "photos", seeds=range(3), views=range(3))
    teach(str(folder / "things.msgpack"), [Photo(*found) for found in find_photos([photos], pytest.fail)], pytest.fail)
    return folder


@pytest.fixture
def things(taught_once, tmp_path):
    """A gallery of the test's own, taught `thing<0 to 2>/<0 to 2>.jpg` on the built-in model."""
    return str(shutil.copy(taught_once / "things.msgpack", tmp_path))
