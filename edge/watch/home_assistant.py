"""Home Assistant's MQTT discovery: the messages that make it show a watch as a device with sensors."""

import json
import re
import zlib
from collections.abc import Collection
from typing import Any

from edge.results import UNKNOWN

_NOTHING = "(nothing there)"
_LONGEST_STATE = 255


def slug(text: str) -> str:
    """Text as one level of a topic, and as an id. A checksum keeps apart texts that differ only in what is left out."""
    plain = "_".join(re.findall("[A-Za-z0-9-]+", text))[:40]
    return plain if plain == text else f"{plain}_{zlib.crc32(text.encode(errors='replace')):08x}"


def _entity(base: str, component: str, key: str, name: str, topic: str, value: str, **more: Any) -> dict[str, Any]:
    device = slug(base)
    config = {
        "name": name,
        "unique_id": f"{device}_{key}",
        "state_topic": f"{base}/{topic}",
        "value_template": f"{{{{ {value} }}}}",
        "availability_topic": f"{base}/availability",
        "device": {"identifiers": [device], "name": base.rpartition("/")[2], "model": "edge-vq"},
    }
    return {f"homeassistant/{component}/{device}/{key}/config": config | more}


def device_entities(base: str) -> dict[str, Any]:
    """By topic, the entities of every watch. base: the start of its own topics."""
    label = f"(value_json.label or ('{UNKNOWN}' if value_json.in_view else '{_NOTHING}'))[:{_LONGEST_STATE}]"
    event = "dict(value_json, event_type=value_json.kind) | tojson"
    return (
        _entity(base, "sensor", "label", "Label", "state", label, json_attributes_topic=f"{base}/state")
        | _entity(base, "sensor", "things", "Things", "state", "value_json.in_view.values() | sum")
        | _entity(base, "event", "event", "Event", "event", event, event_types=["arrive", "cross", "leave", "change"])
    )


def entity_topics(base: str) -> str:
    """The filter for all of a watch's discovery topics."""
    return f"homeassistant/+/{slug(base)}/+/config"


def is_gone(topic: str, labels: Collection[str], zones: Collection[str]) -> bool:
    """Whether a discovery topic is that of a label or of a zone whose slug is none of these."""
    found = re.fullmatch("homeassistant/[^/]+/[^/]+/(zone|total|seen|count|left|right|up|down)_([^/]+)/config", topic)
    return found is not None and found[2] not in (zones if found[1] == "zone" else labels)


def label_entities(base: str, label: str) -> dict[str, Any]:
    """By topic, one label's entities: whether it is in view, and its count."""
    key, quoted = slug(label), json.dumps(label, ensure_ascii=False)  # which is also a string to a template
    in_view, count = f"'ON' if {quoted} in value_json.in_view else 'OFF'", f"value_json.get({quoted}, 0)"
    seen = _entity(base, "binary_sensor", f"seen_{key}", label, "state", in_view, device_class="occupancy")
    counted = _entity(base, "sensor", f"count_{key}", f"{label} count", "counts", count, state_class="total_increasing")
    return seen | counted


def direction_entity(base: str, label: str, direction: str) -> dict[str, Any]:
    """By topic, the sensor of one label's crossings in one direction."""
    count = f'value_json.get({json.dumps(label, ensure_ascii=False)}, dict()).get("{direction}", 0)'
    key, name = f"{direction}_{slug(label)}", f"{label} {direction}"
    return _entity(base, "sensor", key, name, "directions", count, state_class="total_increasing")


def zone_entities(base: str, zones: Collection[str], states: Collection[str]) -> dict[str, Any]:
    """By topic, a sensor for each zone's state, and one for how many zones are in each state."""
    entities: dict[str, Any] = {}
    for zone in zones:
        state = f"value_json.get({json.dumps(zone, ensure_ascii=False)})"  # Home Assistant reads None as unknown
        entities |= _entity(base, "sensor", f"zone_{slug(zone)}", zone, "zones", state)
    for label in states:
        key, total = f"total_{slug(label)}", f"value_json.get({json.dumps(label, ensure_ascii=False)}, 0)"
        entities |= _entity(base, "sensor", key, f"{label} total", "tally", total, state_class="measurement")
    return entities
