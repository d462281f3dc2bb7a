"""Counts that outlast the watch that made them."""

import csv
import io
import os
import resource
import signal
import time
from pathlib import Path

import pytest

import edge
from edge.store.history import History, Series, minute_from, minute_of, renamed_labels
from edge.tracking.events import Event
from edge.watch import counts as counting
from edge.watch.counts import Counts, source_key
from tests.edge.footage import Running, jpeg, lines, wait_until, watch
from tests.support import assert_refused, run, scene

NUT = Series("nut", "left")


def printed(gallery, *options):
    result = run("edge-query", "history", gallery, *options)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def show(running, *seeds):
    """Returns the counts after that."""
    return [running.answer(scene(seed)) for seed in seeds for _ in range(4)][-1]["counts"]


def live(gallery, **options):
    return Running(gallery, "--source", "-", "--json", "--steady", 2, **options)


def kept(path, source="camera", notes=None):
    counts = Counts()
    counts.keep(History(str(path)), source, pytest.fail if notes is None else notes.append)
    return counts


def test_live_counts_outlast_a_restart_a_kill_and_a_renaming_until_they_are_reset(gallery):
    history = History(str(gallery))
    with live(gallery) as running:
        assert show(running, 0, 1, 0) == {"thing0": 2, "thing1": 1}
        wait_until(lambda: history.totals("-").total() == 3)
        running.send_signal(signal.SIGKILL)
    assert run("edge-query", "relabel", gallery, "--label", "thing0", "--to", "=1+1").returncode == 0
    with live(gallery) as running:
        assert show(running, 1) == {"=1+1": 2, "thing1": 2}
        edge.Gallery.open(gallery).relabel(label="thing1", to="nut")
        wait_until(lambda: "nut" in show(running, 1))
        assert show(running, 1) == {"=1+1": 2, "nut": 2}  # the thing in view does not arrive again
        running.stdin.close()
        assert running.ending()[0] == 0
    assert [(row["label"], row["count"]) for row in printed(gallery, "--by", "day")] == [("'=1+1", "2"), ("nut", "2")]
    assert [os.stat(path).st_mode & 0o077 for path in (history.path, Path(history.path).parent)] == [0, 0]
    assert printed(gallery, "--reset") == printed(gallery) == []


def test_a_recording_starts_from_zero_and_stores_nothing(gallery, tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(jpeg(scene(0)) * 4)
    for _ in range(2):
        assert lines(watch(gallery, "--source", tmp_path / "a.mjpeg", "--json"))[-1]["counts"] == {"thing0": 1}
    assert not os.path.exists(History(str(gallery)).path)


def test_a_full_disk_is_one_warning_and_counting_goes_on(gallery, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with live(gallery, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))) as running:
        show(running, 0)
        time.sleep(counting.WRITE_SECONDS + 0.3)
        assert show(running, 1, 0) == {"thing0": 2, "thing1": 1}
        running.stdin.close()
        status, notes = running.ending()
    assert status == 0 and notes.count("\n") == 1 and "Counting goes on" in notes


def test_what_could_not_be_written_is_stored_once_it_can_be(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "_MOST_UNWRITTEN", 1)
    counts = kept(tmp_path / "g", notes=(notes := []))
    os.makedirs(counts.history.path)
    for label in "aab":
        counts.add([Event("arrive", 1, label, 1)])
        counts.write()
    os.rmdir(counts.history.path)
    counts.close()
    assert len(notes) == 1 and counts.history.totals("camera") == {Series("a"): 2, Series("b"): 1}


def test_a_line_that_comes_and_goes_loses_nothing_and_a_running_watch_sees_a_reset(tmp_path):
    counts, events = kept(tmp_path / "g"), [Event("arrive", 1, "nut", 1), Event("cross", 1, None, 1, "up")]
    for has_line in False, True, True, False:
        counts.show(has_line)
        counts.add(events)
    assert (counts.totals, counts.directions) == ({"nut": 2}, {})
    counts.show(True)
    assert (counts.totals, counts.directions) == ({"(unknown)": 2}, {"(unknown)": {"up": 2}})
    counts.write()
    other = kept(tmp_path / "g", "another camera")
    assert other.totals == {}
    other.reset()
    other.close()
    assert counts.history.totals("camera").total() == 4
    History(str(tmp_path / "g")).reset()
    counts.close()
    assert counts.totals == {}


def test_rows_add_up_by_minute_hour_and_day_from_any_time(gallery):
    times = {
        "2027-01-30 23:59": 1,
        "2027-01-31 06:10": 2,
        "2027-01-31 06:40": 4,
        "2027-01-31 07:00": 8,
        "2027-06-01": 300,
    }
    History(str(gallery)).add("camera", {(minute_from(when), NUT): count for when, count in times.items()})

    def counts(*options):
        return {row["time"]: int(row["count"]) for row in printed(gallery, *options)}

    assert list(counts("--by", "minute").values()) == list(times.values())
    assert counts("--since", "2027-01-31") == {"2027-01-31 06:00": 6, "2027-01-31 07:00": 8, "2027-06-01 00:00": 300}
    assert counts("--by", "day", "--since", "2027-01-31 06:30") == {"2027-01-31": 12, "2027-06-01": 300}
    assert_refused(run("edge-query", "history", gallery, "--since", "31/1/27"), "2027-01-31", status=2)
    assert_refused(run("edge-query", "history", gallery, "--since", "2027-01-31", "--reset"), "whole", status=2)
    assert_refused(run("edge-query", "history", "absent.msgpack"), "no gallery")


def test_a_damaged_history_is_named_and_a_reset_replaces_it(gallery):
    history = History(str(gallery))
    history.add("camera", {(0, NUT): 1})
    Path(history.path).write_bytes(b"no database" * 99)
    assert "--reset" in run("edge-query", "history", gallery).stderr
    assert printed(gallery, "--reset") == printed(gallery) == []


def test_a_zones_changes_are_kept_with_its_name(tmp_path):
    counts = kept(tmp_path / "g")
    counts.add([Event("change", None, "free", 1, zone="bay 1"), Event("leave", 1, "nut", 1)])
    counts.close()
    assert [row[1:] for row in counts.history.rows("day")] == [(Series("free", zone="bay 1"), "camera", 1)]


def test_a_day_starts_at_the_users_midnight(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "IST-5:30")
        time.tzset()
        minute = minute_of(0)
    time.tzset()
    assert minute == minute_from("1970-01-01 05:30")


def test_a_sources_name_holds_no_password_and_tells_its_channels_apart():
    def key(password, channel):
        return source_key(f"rtsp://admin:{password}@nvr:554/live?channel={channel}&password={password}")

    assert key("hunter2", 1) == key("sesame", 1) != key("hunter2", 2)
    assert key("hunter2", 1).startswith("rtsp://nvr:554#") and len(key("hunter2", 1)) == 19


@pytest.mark.parametrize(
    "after, expected",
    [
        ("c/1.jpg c/2.jpg b/1.jpg", {"a": "c"}),
        ("b/1-2.jpg b/2.jpg b/1.jpg", {"a": "b"}),
        ("c/1.jpg a/2.jpg b/1.jpg", {}),
        ("c/1.jpg d/2.jpg b/1.jpg", {}),
        ("c/x.jpg c/y.jpg b/1.jpg", {}),
        ("b/1.jpg", {}),
    ],
)
def test_only_a_label_that_has_gone_wholly_into_another_is_renamed(after, expected):
    assert renamed_labels(["a/1.jpg", "a/2.jpg", "b/1.jpg"], after.split()) == expected
