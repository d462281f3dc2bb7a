"""A search as one C call gives the same on every back end."""

import dataclasses
import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from edge import Frame, Gallery
from edge.engine import thumbnail
from edge.engine.segment import cells_of
from edge.objects.adaptive import AdaptiveBackground
from edge.recognition.recogniser import Question
from edge.recognition.tables import encoder_of
from edge.store.builtin import general
from edge.store.data import Background
from tests.support import same_on_every_backend, scene

RELEASED = Path(__file__).parents[1] / "released" / "v1"


def region(**changes):
    return dataclasses.replace(Gallery.open(RELEASED / "region.msgpack").tables.method, **changes)


METHODS = {
    "pairs": general,
    "signature": lambda: dataclasses.replace(general(), paired=False),
    "region": region,
    "region of one leaf": lambda: region(leaves=1, regions=4),
    "region of three leaves": lambda: region(leaves=3, regions=16, raw_variance=True, query_threshold=900),
}


def picture(seed, view=0):
    """In turn in full colour, grey, and grey with a patch of colour that is large enough to count a little."""
    pixels = np.array(scene(seed, view, (96, 72)))
    if (seed + view) % 3:
        pixels[:] = pixels[..., 1:2]
    if (seed + view) % 3 == 2:
        pixels[30:38, 40 : 44 + seed % 9] = 200, 30, 30
    return Frame((pixels,), "rgb")


def gallery_of(method, named, background=None, job=None):
    encoder = encoder_of(method, background, job)
    return Gallery.of(encoder.empty().extended((name, encoder.entry(encoder.thumbnail(one))) for name, one in named))


@functools.cache
def taught(method):
    """Its labels begin alike, and one entry has none."""
    named = [
        (f"{'a/' * (seed // 4)}thing{'s' * (seed % 4)}/{view}", picture(seed, view))
        for seed in range(7)
        for view in range(4)
    ]
    return gallery_of(METHODS[method](), [*named, ("loose", picture(7))])


@pytest.mark.parametrize("method", METHODS)
def test_one_call_gives_the_matches_that_rank_does(method):
    flat = Frame((np.full((9, 9, 3), 90, np.uint8),), "rgb")
    queries = [(picture(0), 1), (picture(1, 4), 2), (picture(2, 6), 100), (picture(7), 3), (picture(20), 3), (flat, 3)]
    results = [same_on_every_backend(taught(method).search, query, k) for query, k in queries]
    assert results[0].label == "thing" and results[3].matches[0].name == "loose" and not results[4].known
    assert [result.matches for result in results] == [
        taught(method).rank(taught(method).encode(q), k) for q, k in queries
    ]


def test_the_test_pictures_have_several_degrees_of_colour():
    assert len(np.unique(taught("pairs").tables.data.columns["colourfulness"])) > 3


@pytest.mark.parametrize("names", [[], ["only/1"], ["only/1", "only/2"], ["1", "2"], ["only/1", "only/2", "3"]])
def test_a_gallery_with_no_other_class_is_judged_alike(names):
    gallery = gallery_of(general(), [(name, picture(0, 3 * view)) for view, name in enumerate(names)])
    assert len(same_on_every_backend(gallery.search, picture(0, 9), 1).matches) == min(len(names), 1)


def test_a_threshold_and_a_least_confidence_cut_exactly_where_they_say():
    gallery, query = taught("pairs"), picture(0, 6)
    _, _, _, _, gap, confidence, *_ = gallery.search(query)
    cases = [("threshold", gap, gap - 1), ("threshold", 2**40, -1), ("min_confidence", confidence, confidence + 1e-9)]
    for name, accepting, refusing in cases:
        assert same_on_every_backend(functools.partial(gallery.search, query, **{name: accepting})).known
        assert not same_on_every_backend(functools.partial(gallery.search, query, **{name: refusing})).known


@pytest.mark.parametrize("method", ["pairs", "region"])
def test_the_work_area_grows_to_what_the_call_asks_for(method):
    def search(k):
        thumbnail.workspace.resize(0)
        return taught(method).search(picture(3), k)

    assert same_on_every_backend(search, 50).known


@pytest.mark.parametrize("method", ["pairs", "region"])
def test_an_entry_that_is_left_out_counts_as_removed(method):
    gallery = taught(method)
    others = Gallery.of(gallery.tables.data.without([gallery.names[5]]))
    assert gallery.search(picture(1, 1), 1).matches[0].name == gallery.names[5]
    assert gallery.recogniser.search(picture(1, 1), Question(1, left_out=5)) == others.search(picture(1, 1), 1)


def test_an_interruption_while_python_encodes_a_view_reaches_the_caller(monkeypatch):
    def interrupted(self, thumbnail):
        raise KeyboardInterrupt

    gallery = Gallery.open(RELEASED / "color.msgpack")
    monkeypatch.setattr(type(gallery.tables.method), "encode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gallery.search(picture(0))


def test_threads_share_a_gallery():
    gallery, queries = taught("pairs"), [picture(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gallery.search, queries * 10)) == list(map(gallery.search, queries)) * 10


def belt(shot, *things):
    """A small fixed camera's frame, with things as (seed, left, top, width, height)."""
    frame = scene(1000, size=(160, 128)).point(lambda value: 90 + value // 4)
    for seed, left, top, *size in things:
        thing = (
            scene(seed, size=size)
            .point([value // 3 + 170 * (1 - seed % 2) for value in range(256)] * 3)
            .convert("RGBA")
        )
        thing = thing.rotate(25 * shot, expand=True)
        frame.paste(thing, (left, top), thing)
    lit = np.asarray(frame) * (1 + shot / 50) + np.random.default_rng(shot).normal(0, 2, (128, 160, 3))
    return Frame((np.clip(lit, 0, 255).astype(np.uint8),), "rgb")


@functools.cache
def rig(method, job="objects"):
    looks = cells_of(belt(0).thumbnail((160, 128) if job == "objects" else (128, 128)))[None]
    lessons = [
        (f"thing{seed}/{shot}", belt(shot, (seed, 40, 30, 30 + 5 * seed, 24))) for seed in range(3) for shot in (1, 2)
    ]
    return gallery_of(METHODS[method](), lessons, Background((), looks), job)


RIGS = [("pairs", "objects"), ("region", "objects"), ("pairs", "whole")]
BELTS = [
    belt(3, (1, 10, 10, 35, 24), (2, 90, 60, 40, 24)),
    belt(4),
    Frame((np.zeros((128, 160, 3), np.uint8),), "rgb"),
    belt(5, (0, 60, 40, 30, 24)),
]
"""Two things, none, a covered lens, and one thing."""


@pytest.mark.parametrize(("method", "job"), RIGS)
def test_one_call_finds_and_names_the_objects_as_the_scene_drifts(method, job):
    def watch():
        adaptive = AdaptiveBackground()
        return [adaptive.advance(1) or rig(method, job).search(frame, 2, adaptive=adaptive) for frame in BELTS]

    two, none, other, one = same_on_every_backend(watch)
    assert none.empty and not (two.empty or other.empty or one.empty)
    if job == "objects":
        assert [thing.matches[0].label for thing in two.objects] == ["thing2", "thing1"] and other.scene == "changed"
