"""Damaged picture files. Each must give a frame or a PictureError of one line."""

from edge.errors import PictureError
from edge.imaging.images import read_frame
from tests.fuzz.script import Script
from tests.support import scene
from tests.variants import GREY_VARIANTS, VARIANTS, with_white


class Target:
    def __init__(self, folder):
        picture = with_white(scene(0, size=(24, 16)))
        self.seeds = [save(picture) for save in VARIANTS.values()]
        self.seeds += [save(picture.convert("L")) for save in GREY_VARIANTS.values()]

    def __call__(self, data):
        """Whether the picture was read."""
        script = Script(data)
        try:
            frame = read_frame(script.damaged(script.choice(self.seeds)), 32)
        except PictureError as error:
            assert len(str(error).splitlines()) == 1
            return False
        assert frame.thumbnail((32, 32)).shape == (3, 32, 32)
        return True
