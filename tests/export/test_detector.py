import pytest

from edge import Gallery
from edge.errors import GalleryError
from edge.imaging.frame import Crop
from edge.teaching.cropping import set_crop
from export.build import build
from tests.edge.trays import marked_folder, named_right, tray


@pytest.fixture
def built(tmp_path):
    build(folder := marked_folder(tmp_path / "marked", (0, 1)), tmp_path / "pills.msgpack", "detector")
    return Gallery.open(tmp_path / "pills.msgpack"), folder


def test_a_built_detector_counts_and_follows_its_folder(built):
    (gallery, folder), (image, marks) = built, tray(10)
    assert named_right(gallery.search(image).objects, marks) == 14
    (folder / "classes.txt").write_text("tablet\nring\n")
    assert build(folder, gallery.path, "detector").method.labels == ("ring", "tablet")


def test_building_again_undoes_no_change(built):
    (gallery, folder), (image, marks) = built, tray(5)
    gallery.remove("1.jpg")
    gallery.add(image, name="own", marks=marks)
    gallery.relabel(label="pill", to="tablet")
    with pytest.raises(GalleryError, match="would lose"):
        build(folder, gallery.path, "detector")
    data = build([gallery.path, folder], gallery.path)
    assert (list(data.names), data.method.labels) == (["0.jpg", "own"], ("tablet", "washer"))


def test_the_crop_can_narrow_but_not_widen_again(built):
    gallery, (image, marks) = built[0], tray(10, 30)
    set_crop(gallery.path, Crop(0, 0, 0.7, 1))
    things, inside = Gallery.open(gallery.path).search(image).objects, [mark for mark in marks if mark[1] < 0.66]
    assert named_right(things, inside) == len(inside) and max(thing.box[2] for thing in things) <= 0.7
    with pytest.raises(GalleryError, match="old crop"):
        set_crop(gallery.path, None)
