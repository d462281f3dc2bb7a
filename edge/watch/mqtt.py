"""Events, state and counts on an MQTT broker. docs/outputs.md has the topics."""

import json
import os
import re
import socket
import ssl
import struct
import sys
import threading
import time
import urllib.parse
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from edge.errors import EdgeError, Note, UsageError, require
from edge.gallery import Gallery
from edge.imaging.folders import OTHER
from edge.results import UNKNOWN
from edge.sources.tls import cause_of, tls_context
from edge.tracking.events import Event
from edge.watch import home_assistant
from edge.watch.home_assistant import is_gone, slug
from edge.watch.log import RateLimitedLog
from edge.watch.observation import Observation

PASSWORD_VARIABLE = "EDGE_MQTT_PASSWORD"
MOST_LABELS = 50
"""That get entities of their own in Home Assistant."""

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_BACKLOG = 1000
_STALE_SECONDS = 60  # after which an event that waited for the broker is too old to act on
_KEEPALIVE_SECONDS = 15
_PATIENCE = 5  # seconds for the first connection, for the last messages, and between attempts
_QUEUE_FULL = 15  # paho-mqtt's MQTT_ERR_QUEUE_SIZE
_NOT_AUTHORISED = (4, 5, 134, 135)  # as paho-mqtt 1 numbers them, and as 2 does


class Broker(NamedTuple):
    """base: the start of every topic."""

    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None
    base: str

    @classmethod
    def of(cls, url: str, gallery: str) -> "Broker":
        """No message repeats the URL, which may hold a password."""
        try:
            parts = urllib.parse.urlsplit(url)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or _PORTS.get(parts.scheme, 0)
        except ValueError:
            host = ""
        if not host or parts.scheme not in _PORTS or parts.query or "#" in url or "@" in parts.path:
            raise UsageError(
                f"--mqtt is mqtt://[USER@]HOST[:PORT][/TOPIC], or mqtts://. Put a password in {PASSWORD_VARIABLE}."
            )
        name = f"{socket.gethostname().partition('.')[0]}-{os.path.splitext(os.path.basename(gallery))[0]}"
        base = urllib.parse.unquote(parts.path).strip("/") or f"edge-vq/{slug(name)}"
        if re.search(r"[+#]|^\$", base) or not base.isprintable() or len(base) > 200:
            raise UsageError("The topic in --mqtt has at most 200 characters, no + or #, and no $ at its start.")
        user, password = (text and urllib.parse.unquote(text) for text in (parts.username, parts.password))
        return cls(host, port, parts.scheme == "mqtts", user, password or os.environ.get(PASSWORD_VARIABLE), base)

    def __str__(self) -> str:
        return f"the MQTT broker {self.host}:{self.port}"


def _client(broker: Broker) -> Any:
    paho = require("paho.mqtt.client", "mqtt", "--mqtt")
    version = [paho.CallbackAPIVersion.VERSION2] if hasattr(paho, "CallbackAPIVersion") else []  # Bookworm has 1.6
    client = paho.Client(*version, client_id=slug(broker.base), reconnect_on_failure=False)
    if broker.user:
        client.username_pw_set(broker.user, broker.password)
    if broker.tls:
        client.tls_set_context(tls_context())
    client.will_set(f"{broker.base}/availability", "offline", qos=1, retain=True)
    client.max_queued_messages_set(_BACKLOG + 1)
    return client


def _acknowledged(receipt: Any) -> bool:
    return receipt.rc == 0 and receipt.is_published()


def _state(observation: Observation) -> dict[str, Any]:
    """The largest named thing, and how many of each label are in view."""
    named = max((thing for thing in observation.tracks if thing.label), key=lambda thing: thing.area, default=None)
    in_view = Counter(thing.label or UNKNOWN for thing in observation.tracks)
    return {"label": named and named.label, "confidence": named and named.confidence, "in_view": in_view}


class Mqtt:
    """The library's thread does all the waiting. The retained topics are sent again at each connection.

    Each connection has a new client, because the library would send an old one's events again, however late.
    A broker that refuses the password or has a bad certificate raises EdgeError. One that is away is waited for.
    camera_lost: asked every second, from another thread. The watch is offline for as long as it says so.
    gallery: asked likewise. Home Assistant loses the entities of labels that it does not have.
    """

    def __init__(
        self,
        broker: Broker,
        events_of: Callable[[Observation], Sequence[Event]],
        camera_lost: Callable[[], bool],
        gallery: Callable[[], Gallery],
        on_note: Note,
    ) -> None:
        self._broker, self._events_of, self._log = broker, events_of, RateLimitedLog(on_note)
        self._lock, self._tried, self._closing = threading.RLock(), threading.Event(), threading.Event()
        self._connected = self._away = False
        self._refusal = ""
        self._waiting: deque[tuple[float, str]] = deque(maxlen=_BACKLOG)
        self._sent: deque[tuple[tuple[float, str], Any]] = deque()  # with each one's receipt, until it is acknowledged
        self._retained: dict[str, str] = {}
        self._labels: set[str] = set()
        self._announced: set[str] = set()  # the discovery topics on the broker, from earlier runs too
        self._shown: object = None
        self._gallery, self._names = gallery, object()
        self._forget_gone_labels()
        self._retain(home_assistant.device_entities(broker.base))
        # No counts are sent before the first frame: Home Assistant would take a zero for a new meter.
        self._retain_own(state={"label": None, "confidence": None, "in_view": {}})
        self._connect()
        self._tried.wait(_PATIENCE)
        if self._refusal:
            self._closing.set()
            self._client.disconnect()
            raise EdgeError(self._refusal)
        on_note(f"Publishing under {broker.base}/ on {broker}{'' if self._connected else ', once it answers'}.")
        threading.Thread(target=self._tend, args=(camera_lost,), name="edge-mqtt", daemon=True).start()

    def __call__(self, observation: Observation) -> None:
        shown = [(thing.track, thing.label) for thing in observation.tracks], dict(observation.counts)
        if observation.states:
            if observation.states is not self._shown:
                self._shown = states = observation.states
                tally = Counter(state or UNKNOWN for state in states.values())
                self._retain_own(zones=states, tally=tally, availability="online")
        elif shown != self._shown:
            self._shown, state = shown, _state(observation)
            for label in [*state["in_view"], *observation.counts]:
                self._announce(label)
            for label in observation.directions.keys() & self._labels:
                for direction in observation.directions[label]:
                    self._retain(home_assistant.direction_entity(self._broker.base, label, direction))
            self._retain_own(state=state, counts=observation.counts, directions=observation.directions)
            self._retain_own(availability="online")
        for event in self._events_of(observation):
            payload = json.dumps({"time": round(observation.time, 3), **event.as_json()})
            with self._lock:
                self._waiting.append((time.monotonic(), payload))
                self._send_events()

    def close(self) -> None:
        """Say that the watch is offline, and wait a little for the broker to have everything."""
        with self._lock:
            self._closing.set()
            last = self._connected and self._client.publish(f"{self._broker.base}/availability", "offline", 1, True)
        if last and last.rc == 0:
            last.wait_for_publish(_PATIENCE)
        if lost := len(self._waiting) + sum(not _acknowledged(receipt) for _, receipt in self._sent):
            self._log(f"The last {lost:,} events did not reach {self._broker}.")
        self._tried.clear()
        self._client.disconnect()
        if self._connected:  # an exit before the goodbye is sent would make the broker publish the last will too
            self._tried.wait(_PATIENCE)

    def _connect(self) -> None:
        with self._lock:
            unsure = [event for event, receipt in self._sent if not _acknowledged(receipt)]
            self._waiting = deque([*unsure, *self._waiting], _BACKLOG)
            self._sent.clear()
            self._client, self._ended = (client := _client(self._broker)), False
        client.on_connect, client.on_connect_fail, client.on_disconnect = self._on_connect, self._on_fail, self._on_end
        client.on_message, client.on_socket_close = self._on_announced, self._on_socket_close
        client.connect_async(self._broker.host, self._broker.port, _KEEPALIVE_SECONDS)
        client.loop_start()

    def _announce(self, label: str) -> None:
        with self._lock:
            if label not in self._labels and len(self._labels) < MOST_LABELS:
                self._forget_gone_labels()  # the label may be newer than the last look
                if slug(label) in self._slugs:
                    self._labels.add(label)
                    self._retain(home_assistant.label_entities(self._broker.base, label))

    def _forget_gone_labels(self) -> None:
        """An empty retained message removes an entity from Home Assistant."""
        with self._lock:
            if (gallery := self._gallery()).names is not self._names:
                labels, zones = [*(label for label in gallery.labels if label != OTHER), UNKNOWN], gallery.zones
                if zones:
                    self._retain(home_assistant.zone_entities(self._broker.base, zones, labels))
                self._names, self._slugs, self._zones = gallery.names, set(map(slug, labels)), set(map(slug, zones))
                self._labels = {label for label in self._labels if slug(label) in self._slugs}
            for topic in {*self._announced, *self._retained}:
                if is_gone(topic, self._slugs, self._zones):
                    self._retained.pop(topic, None)
                    if self._connected:
                        self._announced.discard(topic)
                        self._client.publish(topic, b"", retain=True)

    def _retain_own(self, **values: object) -> None:
        self._retain({f"{self._broker.base}/{topic}": value for topic, value in values.items()})

    def _retain(self, values: dict[str, Any]) -> None:
        """At QoS 0, so that no old value is sent again after a newer one."""
        with self._lock:
            for topic, value in values.items():
                payload = value if isinstance(value, str) else json.dumps(value)
                if self._retained.get(topic) != payload and not self._closing.is_set():
                    self._retained[topic] = payload
                    if self._connected:
                        self._client.publish(topic, payload, retain=True)

    def _send_events(self) -> None:
        while self._sent and _acknowledged(self._sent[0][1]):
            self._sent.popleft()
        while self._connected and self._waiting:
            since, payload = event = self._waiting.popleft()
            if time.monotonic() - since > _STALE_SECONDS:
                self._log(f"An event was dropped: it had waited over {_STALE_SECONDS} s for {self._broker}.")
            elif (receipt := self._client.publish(f"{self._broker.base}/event", payload, qos=1)).rc == _QUEUE_FULL:
                self._log(f"An event was dropped: {self._broker} is {_BACKLOG:,} behind.")
            else:
                self._sent.append((event, receipt))

    def _tend(self, camera_lost: Callable[[], bool]) -> None:
        due = 0.0
        while not self._closing.wait(1):
            self._retain_own(availability="offline" if camera_lost() else "online")
            self._forget_gone_labels()
            if self._ended and time.monotonic() >= due:
                due = time.monotonic() + _PATIENCE
                self._connect()

    def _on_connect(self, client: Any, _data: Any, _flags: Any, code: Any, *_: Any) -> None:
        if code in _NOT_AUTHORISED:
            self._refuse(f"{self._broker} refused the user or the password. Check --mqtt and {PASSWORD_VARIABLE}.")
        elif code == 0 and not self._closing.is_set():
            with self._lock:
                for topic, payload in self._retained.items():
                    client.publish(topic, payload, retain=True)
                client.subscribe(home_assistant.entity_topics(self._broker.base))
                if self._away:
                    self._log(f"Connected to {self._broker}.")
                self._connected, self._away, self._refusal = True, False, ""
                self._send_events()
            self._tried.set()

    def _on_announced(self, _client: Any, _data: Any, message: Any) -> None:
        if message.payload:
            with self._lock:
                self._announced.add(message.topic)

    def _on_socket_close(self, _client: Any, _data: Any, connection: socket.socket) -> None:
        """The system would otherwise go on trying to deliver what a lost connection had not."""
        if not self._closing.is_set():
            with suppress(OSError):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _on_fail(self, client: Any, *_: Any) -> None:
        error = sys.exception()  # the library passes no cause, but calls this while it handles one
        if isinstance(error, ssl.SSLCertVerificationError):
            self._refuse(f"{self._broker} was not used: {cause_of(error)}.")
        else:
            self._go_away(f"Cannot reach {self._broker}: {cause_of(error)}.")
        client.disconnect()  # or paho-mqtt 1 would try again by itself
        self._ended = True

    def _on_end(self, client: Any, *_: Any) -> None:
        if client is self._client:
            self._go_away(f"Lost {self._broker}." if self._connected else f"No MQTT answer came from {self._broker}.")
            self._ended = True

    def _refuse(self, why: str) -> None:
        why = why[0].upper() + why[1:]
        if self._tried.is_set() and why != self._refusal:
            self._log(why)
        self._refusal, self._away = why, True
        self._tried.set()

    def _go_away(self, why: str) -> None:
        if not (self._away or self._closing.is_set()):
            self._log(f"{why} Trying again.")
        self._connected, self._away = False, True
        self._tried.set()
