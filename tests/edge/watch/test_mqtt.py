"""Against mosquitto on loopback, which the tests start."""

import getpass
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, closing
from operator import attrgetter
from types import SimpleNamespace

import jinja2.sandbox
import pytest

import edge
from edge.results import Thing
from edge.tracking.events import Event
from edge.watch import mqtt
from edge.watch.mqtt import Broker, Mqtt
from edge.watch.observation import Observation
from tests.edge.footage import Running, wait_until, watch, y4m
from tests.support import assert_refused, scene


class Mosquitto:
    def __init__(self, program, folder, stack):
        self._program, self._folder, self._stack = program, folder, stack
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}/belt"

    def start(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        (self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self._process = subprocess.Popen([self._program, "-c", "mosquitto.conf"], cwd=self._folder)
        self._stack.callback(self.stop)
        wait_until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self._process.kill()
        self._process.wait()

    def subscribe(self):
        """A map that fills with each topic's payloads."""
        client, got, ready = mqtt._client(Broker.of(f"{self.url}{os.urandom(4).hex()}", "")), {}, []
        client.will_clear()
        client.on_message = lambda _, __, message: got.setdefault(message.topic, []).append(message.payload.decode())
        client.on_subscribe = lambda *_: ready.append(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", 1)
        client.loop_start()
        self._stack.callback(client.disconnect)
        wait_until(lambda: ready)
        return got


@pytest.fixture
def broker(tmp_path):
    if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mosquitto is not installed")
    with ExitStack() as stack:
        yield Mosquitto(program, tmp_path, stack)


def gallery_of(*labels):
    return SimpleNamespace(names=[f"{label}/0.jpg" for label in labels], labels=dict.fromkeys(labels, 1), zones=())


def output(url, notes, camera_lost=bool, gallery=None):
    gallery = gallery or gallery_of("nut", "bolt")
    return closing(Mqtt(Broker.of(url, "g.msgpack"), attrgetter("events"), camera_lost, lambda: gallery, notes.append))


def seen(*labels, counts=None, event=None):
    """A frame with these things in view, the last the largest."""
    tracks = [Thing(None, None, n, 0, bool(label), label, 0.9, [], track=n) for n, label in enumerate(labels, 1)]
    return Observation(0, 1.5, None, None, 0, b"", [event] if event else [], (), counts or {}, tracks)


def last(got, topic):
    return got.get(topic, [None])[-1]


def entities(got):
    """The value of each discovered entity, by its name. Home Assistant renders templates with Jinja's sandbox."""
    jinja, values = jinja2.sandbox.ImmutableSandboxedEnvironment(), {}
    configs = (payloads[-1] for topic, payloads in got.copy().items() if topic.endswith("/config"))
    for config in map(json.loads, filter(None, configs)):
        if payload := last(got, config["state_topic"]):
            values[config["name"]] = jinja.from_string(config["value_template"]).render(value_json=json.loads(payload))
    return values


def test_a_watch_publishes_all_of_a_recording_and_then_goes_offline(things, broker, tmp_path):
    (tmp_path / "a.y4m").write_bytes(y4m([scene(0)] * 10 + [scene(1)] * 20))
    broker.start()
    got = broker.subscribe()
    result = watch(things, "--source", tmp_path / "a.y4m", "--mqtt", broker.url)
    assert result.returncode == 0, result.stderr
    wait_until(lambda: got.get("belt/availability") == ["online", "offline"])
    events = [(event["kind"], event["label"]) for event in map(json.loads, got["belt/event"])]
    assert events == [("arrive", "thing0"), ("leave", "thing0"), ("arrive", "thing1")]
    later = broker.subscribe()
    wait_until(lambda: later.keys() == got.keys() - {"belt/event"})
    assert json.loads(last(later, "belt/counts")) == {"thing0": 1, "thing1": 1}


def test_the_last_will_tells_of_a_killed_watch(things, broker):
    broker.start()
    got = broker.subscribe()
    with Running(things, "--source", "-", "--json", "--mqtt", broker.url) as running:
        running.answer(scene(0))
        wait_until(lambda: last(got, "belt/availability") == "online")
    wait_until(lambda: last(got, "belt/availability") == "offline")


def test_no_count_is_sent_before_a_frame_and_each_direction_gets_a_sensor(broker):
    broker.start()
    got = broker.subscribe()
    with output(broker.url, []) as send:
        wait_until(lambda: "belt/state" in got)
        assert "belt/counts" not in got
        send(seen(counts={"nut": 5})._replace(directions={"nut": {"left": 4, "right": 1}}))
        wait_until(lambda: {"nut left": "4", "nut right": "1", "nut count": "5"}.items() <= entities(got).items())


def test_sensors_appear_by_themselves_and_clear_when_a_thing_leaves(broker):
    broker.start()
    got = broker.subscribe()
    with output(broker.url, []) as publish:
        publish(seen("nut", "nut", "bolt", counts={"nut": 2}))
        wanted = {"Label": "bolt", "Things": "3", "nut": "ON", "bolt": "ON", "nut count": "2", "bolt count": "0"}
        wait_until(lambda: entities(got) == wanted)
        publish(seen(counts={"nut": 2}))
        wait_until(
            lambda: entities(got) == wanted | {"Label": "(nothing there)", "Things": "0", "nut": "OFF", "bolt": "OFF"}
        )
        publish(seen(None, event=Event("arrive", 1, None, 0.1)))
        wait_until(lambda: "Event" in entities(got))
        assert (entities(got)["Label"], json.loads(entities(got)["Event"])["event_type"]) == ("(unknown)", "arrive")


def test_no_label_changes_a_topic_or_a_template(broker):
    labels = ["a/b", "a_b", "a+b", "#", "$SYS", "螺母", "🔩", '" }}{{ 7*7 }}{# \\', "two\nlines\0", "x" * 300, "get"]
    broker.start()
    got = broker.subscribe()
    with output(broker.url, [], gallery=gallery_of(*labels)) as publish:
        publish(seen(*labels, counts={label: number for number, label in enumerate(labels)}))
        wait_until(lambda: entities(got).get("get count") == "10")
    values = entities(got)
    assert [(values[label], values[f"{label} count"]) for label in labels] == [("ON", str(n)) for n in range(11)]
    for topic in got.keys() - {"belt/state", "belt/counts", "belt/directions", "belt/availability"}:
        assert re.fullmatch(r"homeassistant/\w+/belt/[\w-]{1,60}/config", topic, re.ASCII)


def test_a_restarted_broker_gets_the_state_again_and_the_events_that_it_missed(broker):
    notes = []
    broker.start()
    with output(broker.url, notes) as publish:
        publish(seen("nut"))
        broker.stop()
        wait_until(lambda: "Lost" in notes[-1])
        publish(seen("bolt", event=Event("arrive", 2, "bolt", 0.9)))
        with publish._lock:  # so that the subscriber is back first
            broker.start()
            got = broker.subscribe()
        wait_until(lambda: "belt/event" in got)
        assert json.loads(last(got, "belt/event")) == {"time": 1.5, **Event("arrive", 2, "bolt", 0.9).as_json()}
        assert entities(got).items() >= {"nut": "OFF", "bolt": "ON"}.items()
        assert last(got, "belt/availability") == "online"
    assert [note.split()[0] for note in notes] == ["Publishing", "Lost", "Connected"]


def test_sensors_go_with_their_labels_during_a_watch_and_between_two(broker):
    def labels():
        return {name for name in entities(got) if name.islower()}

    broker.start()
    got, gallery = broker.subscribe(), gallery_of("nut", "bolt", "pin")
    with output(broker.url, [], gallery=gallery) as publish:
        publish(seen("nut", "bolt", "pin"))
        wait_until(lambda: len(labels()) == 6)
        vars(gallery).update(vars(gallery_of("nut", "bolt")))
        wait_until(lambda: labels() == {"nut", "nut count", "bolt", "bolt count"})
    with output(broker.url, [], gallery=gallery_of("nut")) as publish:
        publish(seen(counts={"bolt": 3}))
        wait_until(lambda: labels() == {"nut", "nut count"})


@pytest.mark.slow
@pytest.mark.parametrize(("stale_seconds", "tracks"), [(60, [1, 2]), (1, [2])])
def test_an_event_sent_into_a_silent_link_is_sent_again_only_while_fresh(broker, monkeypatch, stale_seconds, tracks):
    monkeypatch.setattr(mqtt, "_KEEPALIVE_SECONDS", 1)
    monkeypatch.setattr(mqtt, "_STALE_SECONDS", stale_seconds)
    notes = []
    broker.start()
    with output(broker.url, notes) as publish:
        broker._process.send_signal(signal.SIGSTOP)
        publish(seen("nut", event=Event("arrive", 1, "nut", 0.9)))
        wait_until(lambda: "Lost" in notes[-1])
        with publish._lock:  # so that the subscriber is back first
            broker.stop()
            broker.start()
            got = broker.subscribe()
        wait_until(lambda: "belt/state" in got)
        publish(seen("nut", event=Event("arrive", 2, "nut", 0.9)))
        wait_until(lambda: '"track": 2' in (last(got, "belt/event") or ""))
    assert [json.loads(event)["track"] for event in got["belt/event"]] == tracks


def test_a_broker_that_starts_late_gets_no_stale_event(broker, monkeypatch):
    monkeypatch.setattr(mqtt, "_STALE_SECONDS", 0)
    notes = []
    with output(broker.url, notes) as publish:
        publish(seen("nut", event=Event("arrive", 1, "nut", 0.9)))
        broker.start()
        got = broker.subscribe()
        wait_until(lambda: entities(got).get("nut") == "ON" and "dropped" in notes[-1])
    assert "Cannot reach" in notes[0] and "belt/event" not in got


def test_a_broker_that_never_answers_holds_up_no_frame(monkeypatch):
    monkeypatch.setattr(mqtt, "_PATIENCE", 0.1)
    notes = []
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        output(f"mqtt://127.0.0.1:{mute.getsockname()[1]}", notes) as publish,
    ):
        for track in range(3000):
            publish(seen("nut", event=Event("arrive", track, "nut", 0.9)))
    assert "The last 1,000 events did not reach" in notes[-1]


def test_the_watch_is_offline_while_its_camera_is_lost(broker):
    broker.start()
    got, lost = broker.subscribe(), [True]
    with output(broker.url, [], lambda: lost and lost.pop()):
        wait_until(lambda: got.get("belt/availability") == ["offline", "online"])


def test_tls_checks_the_certificate_and_the_password_comes_from_the_environment(broker, tmp_path, monkeypatch):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem", "-out", "cert.pem"]
    names = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names], cwd=tmp_path, check=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "pi", "hunter2"], cwd=tmp_path, check=True)
    broker.start("certfile cert.pem", "keyfile key.pem", "password_file users")
    url, notes = f"mqtts://pi@127.0.0.1:{broker.port}", []
    with pytest.raises(edge.EdgeError, match=r"not trusted.*SSL_CERT_FILE"):
        output(url, notes)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("EDGE_MQTT_PASSWORD", "wrong")
    with pytest.raises(edge.EdgeError, match="refused the user or the password"):
        output(url, notes)
    monkeypatch.setenv("EDGE_MQTT_PASSWORD", "hunter2")
    with output(url, notes):
        assert len(notes) == 1 and notes[0].endswith(f"-g/ on the MQTT broker 127.0.0.1:{broker.port}.")


@pytest.mark.parametrize(
    "url",
    ["localhost", "http://localhost", "mqtt://", "mqtt://pi:hunter2@localhost:x", "mqtt://pi:hun/ter2@localhost"]
    + [f"mqtt://pi:hunter2@localhost/{topic}" for topic in ("a/+", "a/#", "a%23", "$SYS", "a%00")],
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(ValueError, match="--mqtt") as refusal:
        Broker.of(url, "g.msgpack")
    assert "ter2" not in str(refusal.value)


def test_without_the_extra_the_install_line_is_named(things, tmp_path):
    (tmp_path / "paho.py").touch()
    result = watch(things, "--source", "-", "--mqtt", "mqtt://127.0.0.1:1", input="YUV4MPEG2 ", cwd=tmp_path)
    assert_refused(result, 'pip install ".[mqtt]"')


def test_each_zone_and_each_states_total_has_a_sensor_until_it_is_removed(broker):
    broker.start()
    got, gallery = broker.subscribe(), gallery_of("free", "taken")
    gallery.zones = ["bay 1", "bay 2", 'the "end"']
    with output(broker.url, [], gallery=gallery) as send:
        change = Event("change", None, "taken", 0.9, zone="bay 1")
        send(seen(event=change)._replace(states={"bay 1": "taken", "bay 2": "taken", 'the "end"': None}))
        expected = {"bay 1": "taken", 'the "end"': "None", "taken total": "2", "free total": "0"}
        wait_until(lambda: expected.items() <= entities(got).items() and "belt/event" in got)
        assert json.loads(last(got, "belt/event"))["zone"] == "bay 1"
        gallery.zones, gallery.names = ["bay 1"], list(gallery.names)
        wait_until(lambda: "bay 2" not in entities(got) and "bay 1" in entities(got))
