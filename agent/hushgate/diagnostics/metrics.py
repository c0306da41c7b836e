"""A site's health as Prometheus text. It holds no names, so gates go by their IDs."""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from hushgate.device.context import DeviceContext
from hushgate.diagnostics.health import assess, unconfirmed_revocations
from hushgate.door_control.client import DoorStatus
from hushgate.errors import SiteError
from hushgate.sync.gates import paired_gates


def as_metrics(device: DeviceContext, doors: Sequence[DoorStatus]) -> bytes:
    """What cannot be read is left out, and `hushgate_problem` says why."""
    registry, health = CollectorRegistry(), assess(device)

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="hushgate", registry=registry)

    gauge("healthy", "1 if nothing is wrong.").set(bool(health))
    free = shutil.disk_usage(device.folder).free
    gauge("disk_free_bytes", "Room on the site's disk.").set(free)
    with suppress(SiteError):
        state = device.state.read()
        for job, time in (("backup", state.last_backup), ("purge", state.last_purge)):
            last = gauge(f"last_{job}_timestamp_seconds", f"When the last {job} ran, or 0.")
            last.set(time.timestamp() if time else 0)
    ids = {device.config.settings.door.name: device.store.identity.id}
    pending = gauge("gate_unconfirmed_revocations", "Those that it may not have applied.", "gate")
    formats = gauge("gate_format", "The format of its Hushgate.", "gate")
    with suppress(SiteError):
        for gate in paired_gates(device.store):
            ids[gate.door] = gate.keys.id
            formats.labels(gate.keys.id).set(gate.format)
            pending.labels(gate.keys.id).set(len(unconfirmed_revocations(device, gate)))
    running = gauge("gate_running", "1 if it is known to run.", "gate")
    contact = gauge("gate_last_contact_timestamp_seconds", "When it was last heard.", "gate")
    for door in (one for one in doors if one.door in ids):
        running.labels(ids[door.door]).set(bool(door.running))
        if door.last_contact:
            contact.labels(ids[door.door]).set(door.last_contact.timestamp())
    problem = gauge("problem", "Present while this is wrong.", "reason", "gate")
    for one in health.problems:
        problem.labels(one.reason, ids.get(one.door or "", "")).set(1)
    return generate_latest(registry)
