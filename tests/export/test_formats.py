"""One picture, one answer: however it was saved, with every method."""

import pytest
from PIL import Image

from edge import Gallery
from edge.methods import FAMILIES
from export.build import build
from tests import variants
from tests.support import scene
from tests.variants import GREY_VARIANTS, VARIANTS, jpeg, opened

SIZE = (384, 288)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """`plain/` has the twins among others, two of them traps, and `variants/` the same pictures saved in other ways."""
    folder = tmp_path_factory.mktemp("twins")
    colour, grey = variants.with_white(scene(3, size=SIZE)), variants.with_white(scene(4, size=SIZE)).convert("L")
    hidden = variants.with_hole(colour, (255, 0, 255)).convert("RGB")
    plain = {"colour": colour, "grey": grey, "hidden-colour": hidden, "unconverted-p3": variants.in_p3(colour)}
    plain |= {f"other-{seed}": variants.with_white(scene(seed, size=SIZE)) for seed in range(5, 10)}
    plain |= {name: Image.new("RGB", SIZE, name) for name in ("white", "purple")}
    files = {f"plain/{name}.jpg": jpeg(image) for name, image in plain.items()}
    files |= {f"variants/colour/{name}": save(colour) for name, save in VARIANTS.items()}
    files |= {f"variants/grey/{name}": save(grey) for name, save in GREY_VARIANTS.items()}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


# The keypoints method refuses the plain pictures here, and the variants differ in colour, which it does not match by.
@pytest.fixture(scope="module", params=[method for method in FAMILIES if method != "keypoints"])
def gallery(request, photos):
    return Gallery.of(build([photos / "plain"], photos / f"{request.param}.msgpack", request.param))


def pictures(photos):
    """Each variant's name, its twin's, and the variant as a path, an opened image and a decoded one."""
    for path in sorted(photos.glob("variants/*/*")):
        with opened(path) as image:
            for picture in (path, image):
                yield path.name, f"{path.parent.name}.jpg", picture
            yield path.name, f"{path.parent.name}.jpg", image.copy()


def test_a_variant_as_the_query_finds_its_twin_first(gallery, photos):
    found = {(name, twin, gallery.search(picture, 1).matches[0].name) for name, twin, picture in pictures(photos)}
    assert len({name for name, _, _ in found}) == len(VARIANTS) + len(GREY_VARIANTS)
    assert [(name, first) for name, twin, first in found if first != twin] == []


def test_a_variant_in_the_gallery_is_found_first_by_its_twin(gallery, photos):
    codes = {twin: gallery.encode(photos / "plain" / twin) for twin in ("colour.jpg", "grey.jpg")}
    # The traps share the twin's JPEG blocks, so they may rightly be nearer to it than a lossless variant is.
    others = gallery.tables.data.without([*codes, "hidden-colour.jpg", "unconverted-p3.jpg"])
    wrong = []
    for name, twin, picture in pictures(photos):
        stored = Gallery.of(others.extended([(name, gallery.tables.encoder.entry(gallery.thumbnail(picture)))]))
        if (first := stored.rank(codes[twin], 1)[0].name) != name:
            wrong.append((name, first))
    assert wrong == []


def test_one_pixel_and_a_panorama_are_answered(gallery):
    for size in [(1, 1), (30_000, 40), (40, 30_000)]:
        assert gallery.search(jpeg(Image.new("RGB", size, "purple"))).matches[0].name == "purple.jpg"
