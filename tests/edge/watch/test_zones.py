import csv
import io
import json

import pytest
from PIL import Image

import edge
from edge.tracking.events import Event
from edge.watch.serial_port import serial_line
from tests.edge.footage import Running, y4m
from tests.edge.yard import taught_yard, yard
from tests.support import assert_refused, run

FIRST = [("gate", "closed"), ("lamp1", "lit"), ("lamp2", "off"), ("lamp3", "off")]


@pytest.fixture(scope="module")
def zones(tmp_path_factory):
    return taught_yard(tmp_path_factory.mktemp("zones") / "yard.msgpack")


def changes(zones, frames, **options):
    seen = list(edge.watch(zones, frames, fps=5, **options))
    return [(one.time, event.zone, event.label) for one in seen for event in one.reported], seen[-1]


def test_a_passer_by_changes_nothing_and_a_steady_state_does(zones):
    closed, opened = yard("closed", ["lamp1"], 8), yard("open", ["lamp1"], 9)
    passing = [closed.copy() for _ in range(8)]
    for step, frame in enumerate(passing):
        frame[60:460, 80 * step : 80 * step + 220] = 30, 40, 90
    found, last = changes(zones, [closed] * 15 + passing + [closed] * 10 + [opened] * 15)
    assert [change[1:] for change in found] == [*FIRST, ("gate", "open")]
    assert found[-1][0] - 33 / 5 == pytest.approx(2, abs=0.3)
    assert last.as_json()["states"] == dict(FIRST) | {"gate": "open"} and not last.tracks


def test_a_zone_that_cannot_be_seen_becomes_unknown_and_comes_back(zones):
    closed = yard("closed", ["lamp1"], 8)
    covered = closed.copy()
    covered[200:, :320] = 20
    found, _ = changes(zones, [closed] * 15 + [covered] * 15 + [closed] * 15)
    assert [change[1:] for change in found[4:]] == [("gate", None), ("gate", "closed")]


def test_a_bump_changes_no_state(zones):
    found, _ = changes(zones, [yard("closed", ["lamp1"], 8)] * 15 + [yard("closed", ["lamp1"], 9, 3, (30, 10))] * 20)
    assert [change[1:] for change in found] == FIRST


def test_events_hooks_and_serial_lines_carry_the_zone(zones, tmp_path):
    film, log = tmp_path / "yard.y4m", tmp_path / "log"
    film.write_bytes(y4m([Image.fromarray(yard("closed", ["lamp1"], 8))] * 2))
    hook = f"sh -c 'echo $EDGE_KIND $EDGE_ZONE $EDGE_LABEL >> {log}'"
    words = "--source", film, "--steady", 1, "--events"
    printed = run("edge-query", "watch", zones.path, *words, "--hook", hook).stdout
    assert [line.split("\t")[:0:-1] for line in printed.splitlines()] == list(map(list, FIRST))
    assert log.read_text().splitlines() == [f"change {zone} {state}" for zone, state in FIRST]
    event = json.loads(run("edge-query", "watch", zones.path, *words, "--json").stdout.splitlines()[0])["events"][0]
    assert event.keys() == {"kind", "zone", "label", "confidence"}
    assert serial_line(Event("change", None, "open", 0.9, zone="gate")) == b"change,gate,,90,open\n"
    assert_refused(run("edge-query", "watch", zones.path, *words, "--save-unknown", tmp_path), "zones", status=2)


def test_the_history_keeps_each_zones_changes(zones):
    with Running(zones.path, "--source", "-", "--json", "--steady", 2) as running:
        for gate in ["closed"] * 3 + ["open"] * 3 + ["closed"] * 3:
            running.answer(Image.fromarray(yard(gate, ["lamp1"], 8)))
        running.stdin.close()
        assert running.ending()[0] == 0
    rows = csv.DictReader(io.StringIO(run("edge-query", "history", zones.path, "--by", "day").stdout))
    assert {(row["label"], row["count"]) for row in rows if row["zone"] == "gate"} == {("closed", "2"), ("open", "1")}
