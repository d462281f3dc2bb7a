"""Counting on real footage, taught one empty frame and one view of each label."""

import json

import pytest

import edge
from edge.sources.capture import Source
from edge.sources.feed import open_feed


def frames_of(clip):
    with open_feed(Source(clip / "video.mp4"), pytest.fail) as feed:
        yield from (capture.picture for capture in feed)


@pytest.mark.parametrize(("name", "fps", "things"), [("fruit", 15, 4), ("cars", 12.5, 4), ("plugs", 90, 5)])
def test_each_thing_arrives_once_and_the_crossings_are_exact_at_any_rate(data, tmp_path, name, fps, things):
    clip, gallery = data / "rigs" / name, edge.Gallery.create(tmp_path / "g.msgpack")
    truth, frames = json.loads((clip / "truth.json").read_text()), list(frames_of(clip))
    gallery.add(frames[truth["empty"]], background=True)
    for label, frame, *point in truth.get("teach", []):
        gallery.add(frames[frame], label, at=point)
    for rate, pictures in (0.5, frames[1::2]), (1, frames), (2, [frame for frame in frames for _ in range(2)]):
        seen = edge.watch(gallery, pictures, fps=rate * fps, line=truth["line"])
        events = [event for each in seen for event in each.events]
        assert [event.label for event in events if event.kind == "cross"] == truth["crossings"]
        assert sum(event.kind == "arrive" for event in events) == things
