import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

from edge.objects.boxes import WHOLE, middle
from edge.results import Match, Thing
from edge.tracking.debouncer import Debouncer
from edge.tracking.events import Clock, Update
from edge.tracking.line import Line
from edge.tracking.tracker import Tracker

DOWN_THE_MIDDLE = Line(0.5, 0, 0.5, 1)
RATES = pytest.mark.parametrize("fps", [5, 12.5, 30, 90, 180])


def boxed(box, label, confidence=None, matches=None):
    confidence = (0.9 if label else 0.05) if confidence is None else confidence
    area = (box[2] - box[0]) * (box[3] - box[1])
    return Thing(box, middle(box), area, 0, label is not None, label, confidence, matches or [Match("x", label, 1)])


def part(x, label=None, y=0.5, size=0.2):
    """A square, cut by the picture's edge, as a list of one. The list is empty if it is out of view."""
    box = tuple(np.clip([x - size / 2, y - size / 2, x + size / 2, y + size / 2], 0, 1).tolist())
    return [boxed(box, label)] if box[2] - box[0] > 0.01 and box[3] - box[1] > 0.01 else []


def updates(frames, fps=30, line=None, steady=None, waits=()):
    """A thing that fills the picture goes to a debouncer, as in a watch."""
    clock, numbers = Clock(), itertools.count(1)
    tracker, whole = Tracker(clock, numbers), Debouncer(clock, numbers)
    for things, seconds in zip(frames, itertools.chain(waits, itertools.repeat(1 / fps)), strict=False):
        clock.advance(seconds, steady)
        update = Update([], [], [], [])
        if things and things[0].box == WHOLE:
            whole.update(things[0], update, lambda: None)
        else:
            tracker.update(things, WHOLE, line, update)
        yield update


def events(scene, seconds, fps=30, line=DOWN_THE_MIDDLE):
    """scene: the things at a time."""
    found = updates(map(scene, np.arange(0, seconds, 1 / fps).tolist()), fps, line)
    return [
        " ".join(str(field) for field in (event.kind, event.label, event.direction) if field)
        for update in found
        for event in update.events
    ]


def crossings(*arguments, **options):
    return [event.removeprefix("cross ") for event in events(*arguments, **options) if event.startswith("cross")]


def names(frames, **options):
    return "".join(event.label for update in updates(frames, **options) for event in update.named)


def pictures(text):
    return [[boxed(WHOLE, None if letter == "." else letter)] for letter in text]


@pytest.mark.parametrize(
    "frames, expected",
    [
        ("..aaaaaa..", "a"),
        ("aaa...aaa", "aa"),
        ("aaabbbaaa", "aba"),
        ("aaa.b.aaa", "aa"),
        ("aaa.aaabaaa", "a"),
        ("aaa..aaa", "a"),
        ("...a...bb...", ""),
        (".aa.a.", "a"),
        ("abcdefabcdefabcdef", ""),
        ("aaababbb", "ab"),
        ("aaa..bbb", "ab"),
    ],
)
def test_the_whole_picture_gives_one_arrival_for_each_steady_answer(frames, expected):
    assert names(pictures(frames)) == expected


def test_one_odd_frame_in_each_pass_changes_nothing():
    def passes(thing):
        clean = f".....{thing * 5}...."
        return [clean[:position] + odd + clean[position + 1 :] for position in range(14) for odd in "ac."]

    for second in "ac":
        assert {names(pictures(one + other)) for one in passes("a") for other in passes(second)} == {"a" + second}


@pytest.mark.parametrize("fps", [5, 90])
def test_steady_counts_frames_whatever_their_rate(fps):
    assert names(pictures("aab.ba"), steady=1, fps=fps) == "abba"
    assert names(pictures("aaaa.....bbbbb"), steady=5, fps=fps) == "b"


def test_a_picture_at_the_limit_of_known_does_not_come_and_go():
    doubtful = [boxed(WHOLE, None, 0.45, [Match("a/1", "a", 9)])]
    assert names(([[boxed(WHOLE, "a", 0.55)]] * 4 + [doubtful] * 9) * 3) == "a"


def test_unlabelled_look_alikes_take_over_only_when_clearly_nearer():
    def frames(text):
        rankings = (
            [Match(name, None, int(far)) for name, far in re.findall(r"(\D)(\d+)", word)] for word in text.split()
        )
        return [[Thing(WHOLE, (0.5, 0.5), 1, 0, True, None, 0.9, matches)] for matches in rankings]

    assert names(frames(("a20b21 " * 4 + "b20a21 " * 4) * 3)) == "a"
    assert names(frames("a5b20 " * 3 + "b5a20 " * 3)) == "ab"


@RATES
def test_a_passing_thing_arrives_crosses_and_leaves_once_known_or_not(fps):
    assert events(lambda t: part(t / 2 - 0.2, "nut"), 4, fps) == ["arrive nut", "cross nut right", "leave nut"]
    assert events(lambda t: part(1.2 - t / 2), 4, fps) == ["arrive", "cross left", "leave"]


@RATES
def test_a_row_of_parts_is_counted_in_order(fps):
    row = ["a", "a", None, "b", "a", None, "b", "b"]

    def belt(t):
        return [thing for at, label in enumerate(row) for thing in part(t / 2 - 0.3 * at - 0.2, label)]

    assert crossings(belt, 8, fps) == [f"{label or ''} right".strip() for label in row]
    assert len(events(belt, 8, fps)) == 3 * len(row)


@RATES
def test_what_is_said_at_the_edge_does_not_name_a_thing(fps):
    def belt(t):
        return part(x := t / 2 - 0.2, "broccoli" if 0.11 < x < 0.89 else "apple" if x > 0 else None)

    assert events(belt, 4, fps) == ["arrive broccoli", "cross broccoli right", "leave broccoli"]


@RATES
def test_a_travelling_thing_keeps_its_track_through_a_gap_and_a_wrong_name(fps):
    def belt(t):
        return [] if 1.25 < t < 1.55 else part(t / 2 - 0.2, "b" if 1.7 < t < 2 else "a")

    assert events(belt, 4, fps) == ["arrive a", "cross a right", "leave a"]


def test_a_thing_that_arrives_unknown_is_still_reported_when_it_is_named():
    frames = [part(x, "a" if x > 0.3 else None) for x in np.arange(0.11, 0.9, 0.005).tolist()]
    assert [(event.kind, event.label) for update in updates(frames) for event in update.events] == [("arrive", None)]
    assert names(frames) == "a"


def test_a_thing_that_is_swapped_where_it_lies_is_another():
    assert names([part(0.3, "a")] * 9 + [part(0.36, "b")] * 9 + [[]] * 3 + [part(0.36, "b")] * 3) == "abb"


@RATES
def test_a_thing_that_stops_and_trembles_on_the_line_crosses_once(fps):
    random = np.random.default_rng(0)

    def belt(t):
        return part(min(t / 2, 0.5) + max(t - 6, 0) / 2 + random.uniform(-0.01, 0.01), "a")

    assert events(belt, 9, fps) == ["arrive a", "cross a right", "leave a"]


def test_going_back_is_a_crossing_the_other_way():
    assert crossings(lambda t: part(0.5, "a", y=0.8 - abs(t - 2) / 3), 4, line=Line(1, 0.5, 0, 0.5)) == [
        "a down",
        "a up",
    ]


def test_going_round_the_end_of_the_line_is_no_crossing():
    short = Line(0.5, 0, 0.5, 0.4)
    assert crossings(lambda t: part(t / 2, "a", y=0.6) + part(t / 2, "b", y=0.2), 3, line=short) == ["b right"]


@RATES
def test_two_things_that_pass_through_each_other_keep_their_names(fps):
    def street(t):
        a, b = t / 4, 1 - t / 4
        if abs(a - b) < 0.1:
            return [boxed((min(a, b) - 0.05, 0.45, max(a, b) + 0.05, 0.55), None)]
        return part(a, "a", size=0.1) + part(b, "b", size=0.1)

    assert sorted(crossings(street, 5, fps)) == ["a right", "b left"]
    assert len(events(street, 5, fps)) == 6


@RATES
def test_a_thing_that_falls_into_two_pieces_for_a_moment_is_counted_once(fps):
    def belt(t):
        x = t / 2 - 0.2
        if 0.4 < x < 0.6:
            return [boxed((x - 0.1, 0.4, x + 0.02, 0.6), None), boxed((x + 0.04, 0.4, x + 0.1, 0.6), None)]
        return part(x, "a")

    assert [event.split()[0] for event in events(belt, 4, fps)] == ["arrive", "cross", "leave"]


def test_two_things_that_come_apart_on_the_line_are_both_counted():
    def belt(t):
        x = t / 4
        pair = part(x, y=0.4) + part(x, y=0.62)
        return pair if x > 0.53 else [boxed((max(x - 0.1, 0), 0.3, x + 0.1, 0.72), None)]

    assert crossings(belt, 4) == ["right", "right"]


def test_two_things_that_come_to_touch_before_the_line_are_two_and_a_forks_prongs_are_one():
    def parts(t):
        x = t / 8
        return part(x, "a", 0.38) + part(x, "b", 0.62) if x < 0.3 else [boxed((x - 0.1, 0.28, x + 0.1, 0.72), None)]

    def fork(t):
        x = t / 20
        return [boxed((max(x - 0.3, 0), ys[0], x, ys[1]), "fork") for ys in prongs[x > 0.15]]

    prongs = [(0.3, 0.4), (0.6, 0.7)], [(0.3, 0.7)]
    assert len(crossings(parts, 6)) == 2
    assert crossings(lambda t: fork(t + 0.5), 16) == ["fork right"]


def test_a_tiny_thing_that_trembles_by_its_own_length_does_not_cross():
    assert crossings(lambda t: part(0.5 + 0.008 * np.sin(9 * t), "seed", size=0.015), 3) == []


def test_an_unknown_thing_that_flies_past_arrives_with_no_line():
    assert events(lambda t: part(4 * t, size=0.1), 1, line=None) == ["arrive", "leave"]


def test_a_thing_whose_box_is_the_same_for_seconds_keeps_its_track_when_that_changes():
    frames = [part(0.5, "nut", size=size) for size in (0.18, 0.19, 0.2) for _ in range(30)]
    assert names(frames, fps=10) == "nut"


def test_a_thing_that_has_vanished_is_not_carried_over_the_line_by_the_next():
    def table(t):
        return part(0.2 + t / 5, "a", size=0.06) * (t < 1) + part(0.4, size=0.4, y=t - 1.05) * (t > 0.9)

    assert crossings(table, 2.2) == []


def test_a_foot_that_shows_apart_now_and_then_is_not_another_walker():
    def street(t):
        x, body = t / 2, part(t / 2, y=0.5, size=0.3)
        foot = part(x, y=0.63, size=0.04)
        return [boxed((max(x - 0.15, 0), 0.35, min(x + 0.15, 1), 0.58), None), *foot] if t * 30 % 12 < 5 else body

    assert crossings(street, 1.8) == ["right"]


def test_a_small_thing_that_moves_several_lengths_a_frame_is_followed():
    assert crossings(lambda t: part(t * 1.2, "marble", size=0.04), 1, fps=8) == ["marble right"]


def test_specks_that_last_a_frame_give_no_event():
    random = np.random.default_rng(0)
    assert events(lambda t: part(random.random(), y=random.random(), size=0.03) * (round(t * 30) % 4 == 0), 20) == []


def rain(random, drops):
    corners = random.uniform(0, 0.9, (drops, 2)).tolist()
    return [boxed((x, y, x + random.uniform(0.01, 0.03), y + random.uniform(0.06, 0.1)), None) for x, y in corners]


@pytest.mark.parametrize("fps, repeats", [(10, 1), (30, 1), (20, 2)])
def test_rain_is_not_counted_and_a_thing_in_it_is(fps, repeats):
    random = np.random.default_rng(1)
    frames = [rain(random, 5) + part(n / 50 - 1, "cone", y=0.8, size=0.1) for n in range(150)]
    found = updates((frame for frame in frames for _ in range(repeats)), fps, DOWN_THE_MIDDLE)
    assert [event[::2][:2] for update in found for event in update.events] == [
        (kind, "cone") for kind in ("arrive", "cross", "leave")
    ]


def like_parts(travel, label="cone"):
    """Twelve, of which the first comes alone. Each is nearer to the next than it moves in two frames."""
    starts = np.cumsum([0.3, 1.25, *np.random.default_rng(0).uniform(0.28, 0.4, 10)]).tolist()
    return [thing for start in starts for thing in part(travel - start, label, size=0.1)]


@pytest.mark.parametrize("label", ["cone", None])
def test_fast_like_parts_take_their_speed_from_those_before_them(label):
    assert crossings(lambda t: like_parts(3 * t, label), 3, fps=15) == [f"{label or ''} right".strip()] * 12


@pytest.mark.parametrize("stall", ["frames lost", "frame repeated", "stream paused", "belt stopped"])
def test_a_stall_of_a_second_loses_no_count(stall):
    times = [t for t in np.arange(0, 30, 1 / 15).tolist() if stall in ("frame repeated", "belt stopped") or t % 4 < 3]
    travel = {
        "frames lost": lambda t: t,
        "frame repeated": lambda t: min(t, t // 4 * 4 + 3),
        **dict.fromkeys(["stream paused", "belt stopped"], lambda t: t // 4 * 3 + min(t % 4, 3)),
    }[stall]
    frames = [like_parts(travel(t) * 0.3) for t in times]
    found = updates(frames, line=DOWN_THE_MIDDLE, waits=np.diff(times, prepend=0).tolist())
    assert [e.direction for update in found for e in update.events if e.kind == "cross"] == ["right"] * 12


def test_a_scrap_of_shadow_does_not_take_over_a_leaving_thing_when_frames_are_skipped():
    logged = json.loads(Path(__file__).with_name("skipped_frames.json").read_text())
    frames = [
        [boxed(tuple(box), label)._replace(centre=(x, y), area=area) for *box, x, y, area, label in found]
        for _, found in logged
    ]
    found = updates(frames, line=DOWN_THE_MIDDLE, waits=np.diff([time for time, _ in logged], prepend=0).tolist())
    assert [event.label for update in found for event in update.events if event.kind == "cross"] == ["broccoli"]


def test_a_thing_at_rest_arrives_once_through_darkness_and_a_light_in_which_it_is_unknown():
    frames = [part(0.3, "nut")] * 40 + [None] * 900 + [part(0.3)] * 60 + [part(0.3, "nut")] * 9 + [[]] * 3
    found = list(updates(frames))
    assert [event[:3] for update in found for event in update.events] == [("arrive", 1, "nut"), ("leave", 1, "nut")]
    assert [found[at].tracks[0].label for at in (39, 999, 1008)] == ["nut", None, "nut"]


def test_hundreds_of_touching_things_that_are_sometimes_missed_are_each_counted_once():
    random = np.random.default_rng(0)

    def belt(t):
        grid = ((t * 0.3 - column / 25 + 0.42, (row + 0.5) / 25) for column in range(16) for row in range(25))
        places = (np.array(list(grid)) + random.normal(0, 0.002, (400, 2))).tolist()
        return [thing for x, y in places if random.random() > 0.05 for thing in part(x, "egg", y, 0.04)]

    assert crossings(belt, 2.6, fps=25) == ["egg right"] * 400


@pytest.mark.parametrize(
    "flawed, anomaly, verdict",
    [
        ([], 0.5, "good"),
        ([20], 1.5, "good"),
        ([20, 21], 1.5, "defect"),
        (range(11, 55, 4), 1.05, "good"),
        (range(55), 1.01, "defect"),
    ],
)
def test_a_part_is_a_defect_if_it_usually_fails_or_briefly_fails_by_far(flawed, anomaly, verdict):
    def inspected(frame):
        (thing,) = part(frame / 60 - 0.05, None if not 10 < frame < 55 else "defect" if frame in flawed else "good")
        return [thing._replace(anomaly={"defect": anomaly, "good": 0.5}.get(thing.label))]

    found = [
        event
        for update in updates([*map(inspected, range(68)), [], [], []], line=DOWN_THE_MIDDLE)
        for event in update.events
    ]
    assert [(e.kind, e.track, e.label) for e in found[1:]] == [("cross", 1, verdict), ("leave", 1, verdict)]
    assert found[1].anomaly == anomaly
