"""What the user should know before passing on a file that keeps no pictures."""

from edge.cli.command import say
from edge.store.data import GalleryData


def note_scene(data: GalleryData, output: str) -> None:
    if data.background:
        say(f"{output} holds a small picture of the empty scene, which it needs. Whoever gets the file can see it.")
