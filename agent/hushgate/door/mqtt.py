"""Publishes a door's events and position, and describes them to Home Assistant."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path

from hushgate.door.faults import OnEvent
from hushgate.door.worker import Worker
from hushgate.errors import SiteError
from hushgate.support.mqtt import QUEUED_MESSAGES, MqttClient, MqttSettings, topic_level

FIRST_ANSWER_SECONDS = 1.5


class MqttPublisher:
    def __init__(
        self, settings: MqttSettings, name: str, has_contact: bool, folder: Path, report: OnEvent
    ) -> None:
        self._base = f"{settings.topic}/{topic_level(name)}"
        self._retained = _discovery(name, self._base, has_contact) if settings.discovery else {}
        self._withheld = {} if settings.person_ids else {"person_id": None}
        self._lock = threading.Lock()
        self._tried = threading.Event()
        self._report = report
        self._fault: str | None = None
        self._client = MqttClient(
            settings, folder, f"{self._base}/status", self._changed, topics=f"{self._base}/#"
        )
        self._worker = Worker("MQTT", self._send, QUEUED_MESSAGES)
        self._client.start()

    def publish(self, event: Mapping[str, object]) -> None:
        self._worker.put({**event, **self._withheld})

    def publish_prompt(self, prompt: Mapping[str, object]) -> None:
        """Send it now or not at all: a late prompt would mislead the next person."""
        self._client.publish(f"{self._base}/prompt", json.dumps(prompt))

    def show_position(self, shut: bool) -> None:
        topic = f"{self._base}/contact"
        with self._lock:
            self._retained[topic] = "closed" if shut else "open"
            self._client.publish(topic, self._retained[topic], retain=True)

    def close(self) -> None:
        self._worker.close()
        self._client.close()

    def _send(self, event: Mapping[str, object]) -> None:
        # A gate logs its first events before the broker has had time to answer.
        self._tried.wait(FIRST_ANSWER_SECONDS)
        self._tried.set()
        self._client.publish(f"{self._base}/event", json.dumps(event))

    def _changed(self, trouble: SiteError | None) -> None:
        with self._lock:
            for topic, payload in self._retained.items():
                self._client.publish(topic, payload, retain=True)
        self._tried.set()
        ended, self._fault = self._fault, trouble.reason if trouble else None
        if ended != self._fault:
            for kind, reason in (("recovered", ended), ("fault", self._fault)):
                if reason:
                    self._report(kind, reason)


def _discovery(name: str, base: str, has_contact: bool) -> dict[str, str]:
    """Return the retained message for each topic. No entity takes a command, so none unlocks."""
    node = topic_level(base)
    events = f"{base}/event"
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("sensor", "last_event"): {
            "name": "Last event",
            "state_topic": events,
            "value_template": "{{ value_json.kind }}",
            "json_attributes_topic": events,
            "force_update": True,
        },
        ("binary_sensor", "contact"): {
            "name": "Door",
            "device_class": "door",
            "state_topic": f"{base}/contact",
            "payload_on": "open",
            "payload_off": "closed",
        },
    }
    common = {
        "availability_topic": f"{base}/status",
        "device": {"identifiers": [node], "name": name, "manufacturer": "Hushgate"},
    }
    # An empty message removes the entity of a contact that is no longer fitted.
    return {
        f"homeassistant/{component}/{node}/{key}/config": (
            json.dumps({**entity, **common, "unique_id": f"{node}_{key}"})
            if has_contact or key != "contact"
            else ""
        )
        for (component, key), entity in entities.items()
    }
